"""A submission's id, and its file in the blob store."""

import secrets

from sqlalchemy.orm import Session

from roadboard_server.database import after_commit
from roadboard_server.site import Site
from roadboard_server.submissions.models import Submission


def new_id() -> str:
    return secrets.token_hex(10)


def blob_key(submission_id: str) -> str:
    return f"submissions/{submission_id}"


def delete_file_after_commit(site: Site, session: Session, submission: Submission) -> None:
    if key := submission.blob_key:
        submission.blob_key = None
        after_commit(session, lambda: site.blobs.delete(key))
