"""The host's erasure, which starts from an address that may have no account."""

import secrets

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.address_models import FormerMailbox
from roadboard_server.accounts.mailbox_digests import mailbox_digester
from roadboard_server.accounts.models import User
from roadboard_server.accounts.users import find_user, require_address, users_of_mailbox
from roadboard_server.challenges import audit
from roadboard_server.challenges.audit import SystemActor
from roadboard_server.errors import NotFound
from roadboard_server.personal_data.address_erasure import erase_address
from roadboard_server.personal_data.erasure import consequences, erase, require_erasable
from roadboard_server.personal_data.mailboxes import lock_all_challenges
from roadboard_server.site import Site


def describe_erasure(site: Site, email: str) -> list[str]:
    with site.db.read() as session:
        if (user := _account_of(session, email)) is None:
            return [f"{require_address(email)} has no account. It is erased wherever else it stands."]
        require_erasable(session, SystemActor.HOST, user)
        first = f"The account of {user.email} is deleted for good, and its address is erased everywhere."
        return [first, *consequences(session, SystemActor.HOST, user)]


def erase_by_host(site: Site, email: str, *, with_files: bool) -> None:
    """A rejected account is gone, but the audit log still names it."""
    with site.db.write(is_slow=True) as session:
        lock_all_challenges(session)
        if user := _account_of(session, email):
            return erase(site, session, SystemActor.HOST, user, with_files=with_files)
        address, pseudonym = require_address(email), f"erased-{secrets.token_hex(3)}"
        digests = {mailbox_digester(session)(address)}
        if not erase_address(site, session, address, digests, pseudonym, with_files=with_files):
            raise NotFound(f"{address} has no account, and is nowhere in the database.")
        return audit.record(session, SystemActor.HOST, None, "erased an address", pseudonym)


def _account_of(session: Session, email: str) -> User | None:
    """Refuses an address that only leads to one, since that may be someone else's."""
    if user := find_user(session, email):
        return user
    address = require_address(email)
    once_had_it = sa.select(User).join(FormerMailbox)
    former = session.scalars(once_had_it.where(FormerMailbox.digest == mailbox_digester(session)(address)))
    if near := ", ".join(each.email for each in (*former, *users_of_mailbox(session, address))):
        raise NotFound(f"{address} has no account, but is a former address or another spelling of {near}.")
    return None
