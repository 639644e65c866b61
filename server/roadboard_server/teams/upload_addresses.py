"""Records the networks from which teams upload, as keyed hashes."""

import hmac

from sqlalchemy.orm import Session

from roadboard_server.challenges.queries import lock_challenge
from roadboard_server.networks import network_digest
from roadboard_server.site import Site
from roadboard_server.teams.models import AddressKey, Team, UploadAddress
from roadboard_server.times import utc_now


def note_upload_address(site: Site, session: Session, team: Team, address: str) -> None:
    """Needs a writing transaction. An unknown address, which is empty, is not recorded."""
    if address:
        lock_challenge(session, team.challenge.slug)
        digest = network_digest(_key(site, session, team), address)
        session.merge(UploadAddress(team_id=team.id, digest=digest, last_used_at=utc_now()))


def _key(site: Site, session: Session, team: Team) -> bytes:
    key = session.get(AddressKey, team.challenge_id)
    if key is None:
        value = hmac.digest(site.secret_key, f"upload addresses of {team.challenge_id}".encode(), "sha256")
        session.add(key := AddressKey(challenge_id=team.challenge_id, value=value))
    return key.value
