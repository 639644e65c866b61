"""The home page, and a challenge."""

import math
from collections import defaultdict

from fastapi import APIRouter, Response
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.challenges.clock import by_the_clock
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.organizers import organizes
from roadboard_server.challenges.participants import admission_of
from roadboard_server.challenges.queries import all_challenges, get_challenge
from roadboard_server.challenges.schedule import Phase, phase_of
from roadboard_server.http.dependencies import CurrentSite
from roadboard_server.http.visitor_cache import CachedForVisitors
from roadboard_server.leaderboards.overviews import Overview, overviews_of
from roadboard_server.site import Site
from roadboard_server.submissions.quota import quota_of
from roadboard_server.teams.queries import member_facts, memberships_of, team_of, teams_of
from roadboard_server.times import utc_now
from roadboard_web.rendering import Page

router = APIRouter(route_class=CachedForVisitors)


@router.get("/")
def challenge_list(page: Page, site: CurrentSite) -> Response:
    with site.db.read() as session:
        listed = [each for each in all_challenges(session) if each.splits or each.is_draft]
        groups = defaultdict(list)
        for each, overview in sorted(overviews_of(session, listed).items(), key=_soonest_first):
            groups[_group_of(each, overview)].append((each, overview))
        teams = teams_of(session, page.viewer) if page.viewer else ()
        return page.render(
            "challenges.html", groups=groups, own_teams={team.challenge_id: team for team in teams}
        )


@router.get("/challenges/{slug}")
def challenge(slug: str, page: Page, site: CurrentSite) -> Response:
    with site.db.read() as session:
        found = get_challenge(session, slug)
        tracks = list({split.track.name: split.track for split in found.splits}.values())
        given = {metric for split in found.splits for metric in split.ranking.defined}
        metrics = {track.name: [metric for metric in track.metrics if metric in given] for track in tracks}
        return page.render(
            "challenge.html",
            challenge=found,
            tracks=tracks,
            metrics=metrics,
            overview=overviews_of(session, [found])[found],
            **_for_the_next_step(site, session, page.viewer, found),
        )


def _soonest_first(listed: tuple[Challenge, Overview]) -> float:
    date = listed[1].next_date
    return date.at.timestamp() if date else math.inf


def _group_of(challenge: Challenge, overview: Overview) -> str:
    if challenge.is_draft or challenge.is_archived:
        return challenge.state
    return "finished" if overview.phase in (Phase.CLOSED, Phase.FINAL) else overview.phase


def _for_the_next_step(
    site: Site, session: Session, viewer: User | None, challenge: Challenge
) -> dict[str, object]:
    team = team_of(session, viewer, challenge)
    members = [member_facts(each, challenge) for each in memberships_of(session, team.id)] if team else []
    open_splits = [split for split in challenge.splits if by_the_clock(phase_of, split) is Phase.OPEN]
    return {
        "is_organizer": organizes(session, viewer, challenge),
        "admission": viewer and admission_of(site.settings, session, viewer, challenge),
        "team": team,
        "yet_to_accept": [member.email for member in members if member.must_accept_rules],
        "open_splits": open_splits,
        "quotas": {
            each: quota_of(session, viewer, each, utc_now()) for each in open_splits if viewer and team
        },
    }
