"""An account and its teams. Their forms go to the API, through static/forms.js."""

from fastapi import APIRouter, Response
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.accounts.providers import providers_of
from roadboard_server.accounts.tokens import api_tokens
from roadboard_server.api.teams import team_info
from roadboard_server.challenges.models import Challenge, RulesText
from roadboard_server.challenges.organizers import could_see_labels
from roadboard_server.challenges.participants import admission_of
from roadboard_server.challenges.queries import get_challenge
from roadboard_server.challenges.visibility import may_see
from roadboard_server.errors import NotFound, ServiceError
from roadboard_server.http.dependencies import CurrentSite, RowId
from roadboard_server.organizing.organizer_invitations import invitations_to
from roadboard_server.site import Site
from roadboard_server.submissions.quota import quota_of
from roadboard_server.submissions.team_changes import require_may_join
from roadboard_server.teams.queries import removal_notice, team_of, teams_of
from roadboard_server.teams.rosters import get_invitation
from roadboard_server.times import utc_now
from roadboard_web.pages.auth import reconfirm_facts
from roadboard_web.rendering import Page

router = APIRouter()


@router.get("/account")
def account(page: Page, site: CurrentSite) -> Response:
    ways_in = reconfirm_facts(page) | {"providers": providers_of(site.settings)}
    with site.db.read() as session:
        return page.render(
            "accounts/account.html",
            **ways_in,
            tokens=api_tokens(session, page.user),
            teams=[team for team in teams_of(session, page.user) if may_see(session, team.challenge)],
            invitations=invitations_to(session, page.user),
        )


@router.get("/teams/{slug}")
def own_team(slug: str, page: Page, site: CurrentSite) -> Response:
    with site.db.read() as session:
        challenge = get_challenge(session, slug)
        team = team_of(session, page.user, challenge)
        quotas = {split: quota_of(session, page.user, split, utc_now()) for split in challenge.splits}
        return page.render(
            "teams/team.html",
            challenge=challenge,
            team=team and team_info(session, team),
            quotas=quotas,
            removal=removal_notice(session, page.user, challenge),
            **newcomer_facts(site, session, page.user, challenge),
        )


@router.get("/join/{secret}")
def invitation(secret: str, page: Page, site: CurrentSite) -> Response:
    with site.db.read() as session:
        team = get_invitation(session, secret).team
        challenge, blocker = team.challenge, None
        if not may_see(session, challenge):
            raise NotFound("This invitation's challenge is not published. Try again once it is.")
        if page.viewer:
            try:
                require_may_join(site.settings, session, page.viewer, challenge, secret)
            except ServiceError as refusal:
                blocker = str(refusal)
        return page.render(
            "teams/join.html",
            team=team,
            challenge=challenge,
            present=team_of(session, page.viewer, challenge),
            blocker=blocker,
            secret=secret,
            **(newcomer_facts(site, session, page.viewer, challenge) if page.viewer else {}),
        )


@router.get("/rules/{slug}/{version}")
def rules(slug: str, version: RowId, page: Page, site: CurrentSite) -> Response:
    with site.db.read() as session:
        challenge = get_challenge(session, slug)
        if (text := session.get(RulesText, (challenge.id, version))) is None:
            raise NotFound("The rules have no such version.")
        return page.render("teams/rules.html", challenge=challenge, rules=text)


def newcomer_facts(site: Site, session: Session, user: User, challenge: Challenge) -> dict[str, object]:
    """What a page that offers to start or join a team must tell the user first."""
    return {
        "admission": admission_of(site.settings, session, user, challenge),
        "could_see_labels": could_see_labels(session, user, challenge),
    }
