"""The organizers' pages. Their forms go to the API, through static/forms.js."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from roadboard.model_catalog import MODELS
from roadboard_server.api.organizing.finals import AwardNames
from roadboard_server.api.organizing.moderation import AmendmentQuery, OptionalId
from roadboard_server.challenges.announcement_models import announcements_of
from roadboard_server.challenges.missing_tracks import require_installed
from roadboard_server.challenges.organizers import challenges_of, organizers_of
from roadboard_server.dashboard import dashboard_of
from roadboard_server.http.dependencies import CurrentSite, PageNumber
from roadboard_server.jobs.models import SCORING_QUEUE
from roadboard_server.jobs.presence import has_worker
from roadboard_server.leaderboards.cache import amendment_notes
from roadboard_server.organizing import (
    accounts,
    baselines,
    jobs,
    label_guard,
    overview,
    private_parts,
)
from roadboard_server.organizing.amendments import preview_amendments, subject_of
from roadboard_server.organizing.announcements import LONGEST_TEXT
from roadboard_server.organizing.audit_log import events_of
from roadboard_server.organizing.context import organizer_read
from roadboard_server.organizing.final_previews import preview_final
from roadboard_server.organizing.organizer_invitations import invitations_to, invited_addresses
from roadboard_server.organizing.overview import PAGE_LENGTH
from roadboard_server.organizing.reset_links import open_links
from roadboard_server.submissions.final_versions import final_lines
from roadboard_server.submissions.job_specs import JOB_SPECS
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
def first_page(slug: str, page: Page, site: CurrentSite) -> Response:
    with organizer_read(site, page.user, slug) as context:
        return page.render(
            "organizing/challenge.html", challenge=context.challenge, dashboard=dashboard_of(context)
        )


@router.get("/{slug}/settings")
def challenge_settings(slug: str, page: Page, site: CurrentSite) -> Response:
    with organizer_read(site, page.user, slug) as context:
        return page.render("organizing/settings.html", challenge=context.challenge)


@router.get("/{slug}/announcements")
def announcements(slug: str, page: Page, site: CurrentSite) -> Response:
    with organizer_read(site, page.user, slug) as context:
        return page.render(
            "organizing/announcements.html",
            challenge=context.challenge,
            announcements=announcements_of(context.session, context.challenge),
            longest=LONGEST_TEXT,
        )


@router.get("/{slug}/splits/{name}")
def split_settings(slug: str, name: str, page: Page, site: CurrentSite) -> Response:
    with organizer_read(site, page.user, slug) as context:
        split = context.split(name)
        require_installed(split.track)
        return page.render(
            "organizing/split.html",
            challenge=context.challenge,
            split=split,
            remarks=label_guard.remarks_on(context, split),
            part=private_parts.overview_of(context, split),
            rescoring=progress_of(context.session, split),
            has_worker=has_worker(context.session, SCORING_QUEUE),
            preview=None if split.finalized_at else preview_final(context, split, []),
            lines=final_lines(context.session, split),
            amendments=amendment_notes(context.session, split),
            given_up=count_given_up(context.session, split),
            site_limit=site.settings.max_upload_size,
        )


@router.get("/{slug}/splits/{name}/final-preview")
def final_preview(slug: str, name: str, award: AwardNames, page: Page, site: CurrentSite) -> Response:
    """The part of the split's page that static/finalize.js keeps up to date."""
    with organizer_read(site, page.user, slug) as context:
        split = context.split(name)
        return page.render(
            "organizing/final_preview.html", split=split, preview=preview_final(context, split, award)
        )


@router.get("/{slug}/amend")
def amendment(
    slug: str, query: Annotated[AmendmentQuery, Query()], page: Page, site: CurrentSite
) -> Response:
    with organizer_read(site, page.user, slug) as context:
        subject = subject_of(context, query.team, query.entry)
        return page.render(
            "organizing/amend.html",
            challenge=context.challenge,
            query=query,
            target=subject,
            previews=preview_amendments(context, subject, not query.reinstate),
        )


@router.get("/{slug}/submissions")
def submissions(
    slug: str, page: Page, site: CurrentSite, team: OptionalId = None, number: PageNumber = 1
) -> Response:
    with organizer_read(site, page.user, slug) as context:
        entries = overview.all_submissions(context, team, number)
        return page.render(
            "organizing/submissions.html",
            challenge=context.challenge,
            team=team and context.team(team),
            entries=entries,
            next_number=number + 1 if len(entries) == PAGE_LENGTH else None,
            same_files=overview.same_files(context),
        )


@router.get("/{slug}/people")
def people(slug: str, page: Page, site: CurrentSite) -> Response:
    with organizer_read(site, page.user, slug) as context:
        return page.render(
            "organizing/people.html",
            challenge=context.challenge,
            organizers=organizers_of(context.session, context.challenge),
            invited=invited_addresses(context),
            waiting=accounts.waiting_accounts(context),
            reset_links=open_links(context),
        )


@router.get("/{slug}/baselines")
def baseline_runs(slug: str, page: Page, site: CurrentSite) -> Response:
    with organizer_read(site, page.user, slug) as context:
        splits = {split.name: split for split in context.challenge.splits}
        models = [m for m in MODELS.values() if m.track in {split.track.name for split in splits.values()}]
        return page.render(
            "organizing/baselines.html",
            challenge=context.challenge,
            baselines=baselines.baselines_of(context),
            unfinished=baselines.UNFINISHED,
            splits=splits,
            models=models,
            split_choices=[(name, name) for name, split in splits.items() if split.images_hash],
            model_choices=[(model.name, model.title) for model in models],
        )


@router.get("/{slug}/jobs")
def work(slug: str, page: Page, site: CurrentSite) -> Response:
    with organizer_read(site, page.user, slug) as context:
        return page.render(
            "organizing/jobs.html", challenge=context.challenge, work=jobs.work_of(context), specs=JOB_SPECS
        )


@router.get("/{slug}/audit")
def audit_log(slug: str, page: Page, site: CurrentSite, before: OptionalId = None) -> Response:
    with organizer_read(site, page.user, slug) as context:
        events = events_of(context.session, context.challenge, before, PAGE_LENGTH)
        return page.render(
            "organizing/audit.html",
            challenge=context.challenge,
            events=events,
            has_more=len(events) == PAGE_LENGTH,
        )
