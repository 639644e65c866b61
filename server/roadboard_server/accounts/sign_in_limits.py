"""Keeps guesses at a password slow, without letting a stranger's use up the owner's tries."""

import hmac
import secrets
from dataclasses import dataclass, field, replace
from datetime import timedelta

from sqlalchemy.orm import Session

from roadboard_server.accounts.users import normal_address
from roadboard_server.errors import RateLimited
from roadboard_server.rate_limits import RateLimit

KNOWN_FOR = timedelta(days=180)

_WINDOW = timedelta(minutes=15)
_WAYS_IN = (
    "A browser that has signed in before still can, and so can you after resetting your password. "
    "`roadboard login` needs no password with --browser or --with-token."
)
_PER_ACCOUNT_AND_NETWORK = RateLimit(
    "failed sign-ins to this account from your network", 10, _WINDOW, _WAYS_IN
)
_PER_NETWORK = RateLimit("failed sign-ins from your network", 50, _WINDOW, _WAYS_IN)
_PER_ACCOUNT = RateLimit("failed sign-ins to this account", 30, _WINDOW, _WAYS_IN)
_PER_ACCOUNT_AFTER_A_FAILURE = replace(_PER_ACCOUNT, count=15)
"""The rest is for networks' first tries, so a few networks cannot shut out the owner's new one."""
_PER_KNOWN_BROWSER = RateLimit("failed sign-ins to this account in this browser", 10, _WINDOW)
_PER_KNOWN_NETWORK = RateLimit("failed sign-ins to this account from a known network", 10, _WINDOW)
_KNOWN_NETWORKS = RateLimit("sign-ins to this account from your network", 1, KNOWN_FOR)
_MOST_MARKS = 10


@dataclass(frozen=True)
class Caller:
    """Where a password comes from."""

    secret_key: bytes = field(repr=False)
    network: str
    """As `network_digest` gives it."""
    marks: str = ""
    """A browser's cookie, with a signed mark for each account that has signed in there."""

    def sign(self, text: str) -> str:
        return hmac.new(self.secret_key, text.encode(errors="replace"), "sha256").hexdigest()[:32]


@dataclass(frozen=True)
class Guess:
    """Counted first and forgiven later, so that simultaneous ones cannot pass a limit."""

    event_ids: list[int]
    if_wrong: RateLimited | None = None
    """What everyone else on this network is told, from which the answer must not differ."""


class Tries:
    """One caller's at one password. A new password starts every count afresh, and knows no one."""

    def __init__(self, caller: Caller, email: str, password_hash: str | None) -> None:
        self._caller = caller
        self._account = caller.sign(f"account:{normal_address(email)} {password_hash}")
        self._here = caller.sign(f"account at:{self._account} {caller.network}")

    def spend(self, session: Session) -> Guess:
        """Raises TooSoon if none is left."""
        if mark := self._own_mark():
            return Guess([_PER_KNOWN_BROWSER.spend(session, mark.partition("-")[0])])
        if refusal := _PER_ACCOUNT_AND_NETWORK.refusal(session, self._here):
            raise refusal
        has_failed = _PER_ACCOUNT_AND_NETWORK.has_any(session, self._here)
        per_account = _PER_ACCOUNT_AFTER_A_FAILURE if has_failed else _PER_ACCOUNT
        shared = {per_account: self._account, _PER_NETWORK: self._caller.network}
        for limit, who in shared.items():
            if refusal := limit.refusal(session, who):
                if not _KNOWN_NETWORKS.has_any(session, self._here) or _PER_KNOWN_NETWORK.refusal(
                    session, self._here
                ):
                    raise refusal
                return Guess([_PER_KNOWN_NETWORK.record(session, self._here)], refusal)
        counted = shared | {_PER_ACCOUNT_AND_NETWORK: self._here}
        return Guess([limit.record(session, who) for limit, who in counted.items()])

    def recognise(self, session: Session) -> str:
        """Remembers the caller's network as one of the owner's. Returns the marks for a browser to keep."""
        _KNOWN_NETWORKS.clear(session, self._here)
        _KNOWN_NETWORKS.record(session, self._here)
        own = self._own_mark() or self._mark(secrets.token_hex(8))
        others = [mark for mark in self._caller.marks.split(".") if mark != own and len(mark) == len(own)]
        return ".".join([own, *others][:_MOST_MARKS])

    def _own_mark(self) -> str | None:
        for mark in self._caller.marks.split(".")[:_MOST_MARKS]:
            if mark.isascii() and hmac.compare_digest(mark, self._mark(mark.partition("-")[0])):
                return mark
        return None

    def _mark(self, browser: str) -> str:
        return f"{browser}-{self._caller.sign(f'browser:{self._account} {browser}')}"
