"""Sending a submission, and following it."""

from fastapi import APIRouter, Response

from roadboard_server.api.teams import team_info
from roadboard_server.api.tus import upload_info
from roadboard_server.challenges.organizers import organizes
from roadboard_server.challenges.queries import get_split
from roadboard_server.errors import ServiceError
from roadboard_server.http.dependencies import CurrentSite
from roadboard_server.jobs.models import SCORING_QUEUE
from roadboard_server.jobs.presence import has_worker
from roadboard_server.leaderboards.cache import standings_of
from roadboard_server.leaderboards.submission_detail import own_history, report_of
from roadboard_server.submissions.quota import quota_of
from roadboard_server.teams.queries import team_of
from roadboard_server.times import utc_now
from roadboard_server.uploads.admission import require_may_submit, upload_limit
from roadboard_server.uploads.duplicates import entry_id
from roadboard_server.uploads.preview import method_names
from roadboard_server.uploads.resumable import unfinished_uploads
from roadboard_web.pages.teams import newcomer_facts
from roadboard_web.rendering import Page

router = APIRouter()


@router.get("/challenges/{slug}/{split}/submit")
def submit(slug: str, split: str, page: Page, site: CurrentSite, like: str = "") -> Response:
    with site.db.read() as session:
        found, blocker = get_split(session, slug, split), None
        team = team_of(session, page.user, found.challenge)
        try:
            require_may_submit(site, session, page.user, found, 0)
        except ServiceError as refusal:
            blocker = str(refusal)
        history = own_history(session, found, page.user)
        return page.render(
            "submit.html",
            like=next((entry for entry in history if entry.id == like), None),
            split=found,
            team=team and team_info(session, team),
            blocker=blocker,
            quota=quota_of(session, page.user, found, utc_now()),
            history=history,
            unfinished=[upload_info(site, each) for each in unfinished_uploads(session, page.user, found)],
            **newcomer_facts(site, session, page.user, found.challenge),
            upload_limit=upload_limit(site, found),
            has_worker=has_worker(session, SCORING_QUEUE),
        )


@router.get("/submissions/{submission_id}")
def submission(submission_id: str, page: Page, site: CurrentSite) -> Response:
    with site.db.read() as session:
        report = report_of(session, entry_id(session, submission_id, page.viewer), page.viewer)
        split = get_split(session, report.challenge, report.split)
        team = team_of(session, page.viewer, split.challenge) if report.is_own else None
        standings = standings_of(session, split)
        place = standings.places.get(report.id)
        return page.render(
            "submission.html",
            standing=None if place is None else standings.entries([place], None)[0],
            leader=standings.lines[0].entry if any(standings.ranks[:1]) else None,
            report=report,
            is_repeat=report.id != submission_id,
            split=split,
            is_organizer=organizes(session, page.viewer, split.challenge),
            methods=method_names(session, team) if team else [],
        )
