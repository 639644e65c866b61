"""New addresses on a site without mail. Each of the person's challenges must vouch, or else the host."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.address_models import AddressChange
from roadboard_server.accounts.models import User
from roadboard_server.accounts.users import get_user, normal_address, require_address
from roadboard_server.challenges.audit import Actor, SystemActor
from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.organizers import organized_ids
from roadboard_server.challenges.participants import admit
from roadboard_server.challenges.people_models import Registration
from roadboard_server.challenges.queries import get_challenge
from roadboard_server.errors import Invalid, NotFound
from roadboard_server.organizing.context import OrganizerContext
from roadboard_server.personal_data.addresses import set_address
from roadboard_server.personal_data.mailboxes import lock_all_challenges
from roadboard_server.site import Site
from roadboard_server.teams.models import Membership
from roadboard_server.times import utc_now


@dataclass(frozen=True)
class WaitingChange:
    email: str
    new_email: str
    expires_at: datetime


def still_to_approve(session: Session, change: AddressChange) -> list[Challenge]:
    if change.link_digest:
        return []
    return [each for each in _challenges_of(session, change.user) if each.slug not in change.approved_in]


def waiting_changes(context: OrganizerContext) -> list[WaitingChange]:
    return [WaitingChange(each.user.email, each.email, each.expires_at) for each in _waiting(context)]


def decide_on_change(site: Site, actor: Actor, slug: str, email: str, new_email: str | None) -> None:
    """An approval names the `new_email` that was seen, since a request can be replaced. None rejects."""
    with site.db.write(is_slow=True) as session:
        lock_all_challenges(session)
        context = OrganizerContext(site, session, actor, get_challenge(session, slug))
        change = next((each for each in _waiting(context) if each.user.email == normal_address(email)), None)
        if change is None or (new_email is not None and normal_address(new_email) != change.email):
            raise NotFound("No such change of address is waiting for this challenge's approval.")
        if new_email is None:
            context.record("rejected a new address", change.user.email)
            return session.delete(change)
        context.record("approved a new address", change.user.email)
        change.approved_in = [*change.approved_in, context.challenge.slug]
        if not still_to_approve(session, change):
            # No other challenge has vouched for the new address.
            change.user.needs_admission = True
            for challenge in _challenges_of(session, change.user):
                admit(session, change.user, challenge.id)
            set_address(site.settings, session, actor, change.user, change.email, is_proven=False)
        return None


def change_by_host(site: Site, email: str, new_email: str) -> str:
    with site.db.write(is_slow=True) as session:
        lock_all_challenges(session)
        user, address = get_user(session, email), require_address(new_email)
        if address == user.email:
            raise Invalid("The account has this address already.")
        set_address(site.settings, session, SystemActor.HOST, user, address, is_proven=True)
    return address


def _waiting(context: OrganizerContext) -> list[AddressChange]:
    live = sa.select(AddressChange).where(
        AddressChange.link_digest.is_(None), AddressChange.expires_at > utc_now()
    )
    changes = context.session.scalars(live.order_by(AddressChange.expires_at)).all()
    return [each for each in changes if context.challenge in still_to_approve(context.session, each)]


def _challenges_of(session: Session, user: User) -> Sequence[Challenge]:
    """Those that have let the user in. An archived one can decide nothing any more."""
    admitted = sa.select(Registration.challenge_id).where(Registration.admitted_at.is_not(None))
    ids = sa.union(
        admitted.where(Registration.user_id == user.id),
        sa.select(Membership.challenge_id).where(Membership.user_id == user.id),
        organized_ids(user),
    )
    theirs = session.scalars(sa.select(Challenge).where(Challenge.id.in_(ids)).order_by(Challenge.id))
    return [challenge for challenge in theirs if not challenge.is_archived]
