"""Every column that refers to a user, and what the download and the erasure do with its rows.

A test fails for a column that is missing here.
"""

from collections.abc import Iterator
from typing import NamedTuple

import sqlalchemy as sa

from roadboard_server.accounts.models import User
from roadboard_server.tables import metadata


class Reference(NamedTuple):
    section: str
    """Of the download."""
    shown: str
    """The columns that the download has. They hold no secret, and nothing about anyone else."""
    outlasts: bool = False
    """The row is not theirs alone. Erasure only empties the column."""


REFERENCES = {
    "address_changes.user_id": Reference("requested_addresses", "email approved_in expires_at"),
    "charged_members.user_id": Reference("quota_charges", "charge_id"),
    "deleted_label_organizers.user_id": Reference("organized_deleted_splits", "use_id"),
    "device_logins.user_id": Reference("command_line_sign_ins", "name expires_at"),
    "former_mailboxes.user_id": Reference("former_addresses", "digest"),
    "former_members.user_id": Reference("former_teams", "team_id left_at notice"),
    "former_organizers.user_id": Reference("formerly_organized", "challenge_id"),
    "identities.user_id": Reference("linked_accounts", "issuer subject email created_at"),
    "letters.user_id": Reference("unsent_mail", "subject body"),
    "memberships.user_id": Reference("teams", "team_id rules_version rules_accepted_at allows_organizers"),
    "organizer_invitations.inviter_id": Reference("sent_invitations_to_organize", "challenge_id expires_at"),
    "organizer_invitations.user_id": Reference("invitations_to_organize", "challenge_id expires_at"),
    "organizers.user_id": Reference("organized", "challenge_id"),
    "registrations.user_id": Reference("admissions", "challenge_id created_at admitted_at"),
    "submissions.user_id": Reference(
        "submissions",
        "id split_id team_id submitted_at method visibility description link report_link code_link "
        "uses_video uses_outlier_exposure uses_extra_data info size sha256 outcome error withdrawn_at",
        outlasts=True,
    ),
    "tokens.user_id": Reference("sessions_and_tokens", "kind name created_at expires_at"),
    "uploads.user_id": Reference("uploads", "id split_id team_id size details completed_at expires_at"),
}


def user_references() -> Iterator[tuple[sa.Column[int], Reference]]:
    """Rows that refer to others come first, as deleting needs."""
    for table in reversed(metadata.sorted_tables):
        for column in table.columns:
            if column.references(User.__table__.c.id):
                yield column, REFERENCES[str(column)]
