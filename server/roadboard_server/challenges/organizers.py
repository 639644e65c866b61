"""Who runs which challenge, and so can see its hidden labels."""

from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.models import User
from roadboard_server.challenges.deleted_labels import deleted_uses, with_any_of
from roadboard_server.challenges.fingerprints import joined
from roadboard_server.challenges.models import Challenge, LabelUse
from roadboard_server.challenges.people_models import FormerOrganizer, Organizer, OrganizerInvitation
from roadboard_server.times import utc_now


def organized_ids(user: User) -> sa.Select[int]:
    return sa.select(Organizer.challenge_id).where(Organizer.user_id == user.id)


def organizes(session: Session, user: User | None, challenge: Challenge) -> bool:
    return user is not None and session.get(Organizer, (user.id, challenge.id)) is not None


def organizers_of(session: Session, challenge: Challenge) -> Sequence[User]:
    theirs = sa.select(User).join(Organizer).where(Organizer.challenge_id == challenge.id)
    return session.scalars(theirs.order_by(User.email)).all()


def challenges_of(session: Session, user: User) -> Sequence[Challenge]:
    theirs = sa.select(Challenge).where(Challenge.id.in_(organized_ids(user)))
    return session.scalars(theirs.order_by(Challenge.id.desc())).all()


def open_invitations(session: Session, condition: sa.ColumnElement[bool]) -> Sequence[OrganizerInvitation]:
    found = sa.select(OrganizerInvitation).where(OrganizerInvitation.expires_at > utc_now(), condition)
    return session.scalars(found.order_by(OrganizerInvitation.expires_at)).all()


def sharing_hidden_labels(session: Session, challenge: Challenge) -> list[Challenge]:
    """The challenge, and the others that have had some of its hidden labels as hidden too."""
    hidden = session.scalars(sa.select(LabelUse).where(~LabelUse.is_public)).all()
    own = {use.truth for use in hidden if use.challenge_id == challenge.id and use.is_current}
    others = [use for use in hidden if use.challenge_id != challenge.id]
    labels = joined(truth.fingerprints or b"" for truth in own if others)
    sharing = {
        use.challenge
        for use in others
        if use.truth in own or np.isin(joined([use.truth.fingerprints or b""]), labels).any()
    }
    return sorted({challenge, *sharing}, key=lambda each: each.id)


def mailboxes_with_label_access(session: Session, challenge: Challenge) -> set[str]:
    """Of those who organize, or once organized, a challenge that has this one's hidden labels."""
    near = [each.id for each in sharing_hidden_labels(session, challenge)]
    present = sa.select(User.mailbox).join(Organizer).where(Organizer.challenge_id.in_(near))
    former = sa.select(User.mailbox).join(FormerOrganizer).where(FormerOrganizer.challenge_id.in_(near))
    return {*session.scalars(sa.union(present, former)), *_mailboxes_of_deleted(session, challenge)}


def _mailboxes_of_deleted(session: Session, challenge: Challenge) -> set[str]:
    if not (deleted := deleted_uses(session, is_public=False)):
        return set()
    is_hidden = LabelUse.challenge_id == challenge.id, LabelUse.is_current, ~LabelUse.is_public
    own = session.scalars(sa.select(LabelUse).where(*is_hidden)).all()
    labels = joined(use.truth.fingerprints or b"" for use in own)
    return {user.mailbox for use in with_any_of(labels, deleted) for user in use.organizers}


def could_see_labels(session: Session, user: User, challenge: Challenge) -> bool:
    return user.mailbox in mailboxes_with_label_access(session, challenge)
