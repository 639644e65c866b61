"""Fills an empty site with the demo's challenges, teams and queued entries."""

from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import sqlalchemy as sa

import roadboard
from roadboard_cli.demo import obstacle, panoptic
from roadboard_cli.demo.challenge import COVER_FILE, DemoChallenge, DemoEntry
from roadboard_server.accounts import passwords, users
from roadboard_server.accounts.models import TokenKind, User
from roadboard_server.accounts.tokens import issue_token, revoke_all
from roadboard_server.challenges.queries import all_challenges, find_challenge, get_challenge, get_split
from roadboard_server.errors import ServiceError
from roadboard_server.leaderboards.submission_detail import own_history
from roadboard_server.organizing.accounts import let_create_challenges
from roadboard_server.organizing.config_sync import apply_challenge
from roadboard_server.site import Site
from roadboard_server.submissions.details import UploadDetails
from roadboard_server.teams.queries import team_of
from roadboard_server.teams.rosters import Consent, create_team
from roadboard_server.times import utc_now
from roadboard_server.uploads.admission import UploadRequest
from roadboard_server.uploads.direct import DirectUpload, receiving

CHALLENGES = (panoptic.CHALLENGE, obstacle.CHALLENGE)
EMAIL = "demo@example.org"
ORGANIZER_EMAIL = "organizer@example.org"


@dataclass(frozen=True)
class Seeded:
    password: str
    token: str
    entries: list[tuple[str, User]]
    """Each submission's id, and its sender."""


def sample_path(site: Site, challenge: DemoChallenge, split: str) -> Path:
    return site.settings.data_dir / "demo-files" / challenge.slug / f"sample-{split}.binproto"


def seed(site: Site) -> Seeded:
    """Adds only what is lacking, so a second run keeps earlier uploads. The password is new each time."""
    _require_no_real_data(site)
    entries = []
    for challenge in CHALLENGES:
        open_challenge(site, challenge)
        with suppress(ServiceError):  # Its organizer may have closed it since the last run.
            _member(site, EMAIL, challenge, "Your team")
            for split, entry in product(challenge.splits, reversed(challenge.entries)):
                entries.append(_submit(site, challenge, split, entry))
    password = passwords.generate_password()
    password_hash = passwords.hash_password(password)
    with site.db.write() as session:
        visitor = users.get_user(session, EMAIL)
        organizer = users.find_user(session, ORGANIZER_EMAIL) or users.add_user(
            session, ORGANIZER_EMAIL, None
        )
        visitor.password_hash = organizer.password_hash = password_hash
        let_create_challenges(site, session, organizer)
        revoke_all(session, visitor, TokenKind.API)
        return Seeded(password, issue_token(session, visitor, TokenKind.API, "demo"), entries)


def _require_no_real_data(site: Site) -> None:
    with site.db.read() as session:
        slugs = {challenge.slug for challenge in all_challenges(session)}
        is_the_demo = slugs & {challenge.slug for challenge in CHALLENGES}
        if not is_the_demo and (slugs or session.scalar(sa.select(User.id).limit(1))):
            raise roadboard.RoadboardError(
                "This site already has accounts or challenges, and the demo would add made-up ones. "
                "Unset the ROADBOARD_* variables, or point ROADBOARD_DATA_DIR at a new folder."
            )


def open_challenge(site: Site, challenge: DemoChallenge) -> None:
    folder = sample_path(site, challenge, "").parent
    for split in challenge.splits:
        labels, images = folder / "labels" / split, folder / "images" / split
        for out, write in ((labels, challenge.write_labels), (images, challenge.write_images)):
            out.mkdir(parents=True, exist_ok=True)
            write(split, out)
        roadboard.import_labels(challenge.import_format, labels, folder / "prepared" / split, images=images)
        challenge.sample.write(split, sample_path(site, challenge, split))
    (folder / COVER_FILE).write_bytes(challenge.cover())
    (folder / "challenge.toml").write_text(challenge.toml(), "utf-8")
    with site.db.read() as session:
        is_open = find_challenge(session, challenge.slug)
    if not is_open:
        apply_challenge(site, folder / "challenge.toml")


def _member(site: Site, email: str, challenge: DemoChallenge, team: str) -> User:
    with site.db.write() as session:
        user = users.find_user(session, email) or users.add_user(session, email, None)
        stored = get_challenge(session, challenge.slug)
        if team_of(session, user, stored) is None:
            create_team(site.settings, session, user, stored, team, Consent(accept_rules=True))
        return user


def _submit(site: Site, challenge: DemoChallenge, split: str, entry: DemoEntry) -> tuple[str, User]:
    sender = _member(site, f"{entry.team.lower().replace(' ', '-')}@example.org", challenge, entry.team)
    with site.db.read() as session:
        for earlier in own_history(session, get_split(session, challenge.slug, split), sender):
            if earlier.method == entry.method.name and not earlier.error:
                return earlier.id, sender
    details = UploadDetails(
        method=entry.method.name, visibility=entry.visibility, uses_video=entry.uses_video
    )
    with (
        closing(DirectUpload(site, UploadRequest(sender, challenge.slug, split, details), 0)) as upload,
        receiving(site, upload.permit) as arriving,
        site.blobs.staging() as file,
    ):
        entry.method.write(split, file)
        arriving.write(file.read_bytes())
        return upload.accept(arriving, utc_now())[0], sender
