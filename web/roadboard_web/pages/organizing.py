"""The organizers' pages. Their forms go to the API, through static/forms.js."""

from fastapi import APIRouter, Response

from roadboard.model_catalog import MODELS
from roadboard_server.api.dependencies import CurrentSite, PageNumber
from roadboard_server.api.organizing.moderation import OptionalId
from roadboard_server.challenges.audit import events_of
from roadboard_server.challenges.organizers import challenges_of, organizers_of
from roadboard_server.jobs.models import SCORING_QUEUE
from roadboard_server.jobs.presence import has_worker
from roadboard_server.leaderboards.remembering import final_standings
from roadboard_server.organizing import baselines, finishing, hidden_labels, jobs, overview, people
from roadboard_server.organizing.desk import reading
from roadboard_server.organizing.organizer_invitations import invitations_to, invited_addresses
from roadboard_server.organizing.overlaps import overlaps_of
from roadboard_server.organizing.overview import PAGE_LENGTH
from roadboard_server.submissions.rescoring import count_given_up, progress_of
from roadboard_web.rendering import Page

router = APIRouter(prefix="/manage")


@router.get("")
def own_challenges(page: Page, site: CurrentSite) -> Response:
    with site.db.read() as session:
        return page.render(
            "organizing/challenges.html",
            challenges=challenges_of(session, page.user),
            invitations=invitations_to(session, page.user),
        )


@router.get("/{slug}")
def challenge_settings(slug: str, page: Page, site: CurrentSite) -> Response:
    with reading(site, page.user, slug) as desk:
        return page.render(
            "organizing/challenge.html",
            challenge=desk.challenge,
            waiting_accounts=len(people.waiting_accounts(desk)),
            waiting_teams=overview.count_waiting_teams(desk),
        )


@router.get("/{slug}/splits/{name}")
def split_settings(slug: str, name: str, page: Page, site: CurrentSite) -> Response:
    with reading(site, page.user, slug) as desk:
        split = desk.split(name)
        final = final_standings(desk.session, split)
        return page.render(
            "organizing/split.html",
            challenge=desk.challenge,
            split=split,
            remarks=hidden_labels.remarks_on(desk, split),
            rescoring=progress_of(desk.session, split),
            has_worker=has_worker(desk.session, SCORING_QUEUE),
            obstacle=finishing.obstacle_to_finalizing(desk, split),
            failed=finishing.count_our_failures(desk, split),
            given_up=count_given_up(desk.session, split),
            final=final.entries(range(len(final.lines)), None),
            site_limit=site.settings.max_upload_size,
        )


@router.get("/{slug}/teams")
def teams(slug: str, page: Page, site: CurrentSite) -> Response:
    with reading(site, page.user, slug) as desk:
        return page.render(
            "organizing/teams.html",
            challenge=desk.challenge,
            teams=overview.team_overviews(desk),
            overlaps=overlaps_of(desk),
        )


@router.get("/{slug}/submissions")
def submissions(
    slug: str, page: Page, site: CurrentSite, team: OptionalId = None, number: PageNumber = 1
) -> Response:
    with reading(site, page.user, slug) as desk:
        entries = overview.all_submissions(desk, team, number)
        return page.render(
            "organizing/submissions.html",
            challenge=desk.challenge,
            team=team and desk.team(team),
            entries=entries,
            next_number=number + 1 if len(entries) == PAGE_LENGTH else None,
            same_files=overview.same_files(desk),
        )


@router.get("/{slug}/people")
def accounts(slug: str, page: Page, site: CurrentSite) -> Response:
    with reading(site, page.user, slug) as desk:
        return page.render(
            "organizing/people.html",
            challenge=desk.challenge,
            organizers=organizers_of(desk.session, desk.challenge),
            invited=invited_addresses(desk),
            waiting=people.waiting_accounts(desk),
        )


@router.get("/{slug}/baselines")
def baseline_runs(slug: str, page: Page, site: CurrentSite) -> Response:
    with reading(site, page.user, slug) as desk:
        splits = {split.name: split for split in desk.challenge.splits}
        models = [m for m in MODELS.values() if m.track in {split.track.name for split in splits.values()}]
        return page.render(
            "organizing/baselines.html",
            challenge=desk.challenge,
            baselines=baselines.baselines_of(desk),
            unfinished=baselines.UNFINISHED,
            splits=splits,
            models=models,
            split_choices=[(name, name) for name, split in splits.items() if split.images_hash],
            model_choices=[(model.name, model.title) for model in models],
        )


@router.get("/{slug}/jobs")
def work(slug: str, page: Page, site: CurrentSite) -> Response:
    with reading(site, page.user, slug) as desk:
        return page.render("organizing/jobs.html", challenge=desk.challenge, work=jobs.work_of(desk))


@router.get("/{slug}/audit")
def audit_log(slug: str, page: Page, site: CurrentSite, before: OptionalId = None) -> Response:
    with reading(site, page.user, slug) as desk:
        events = events_of(desk.session, desk.challenge, before, PAGE_LENGTH)
        return page.render(
            "organizing/audit.html",
            challenge=desk.challenge,
            events=events,
            has_more=len(events) == PAGE_LENGTH,
        )
