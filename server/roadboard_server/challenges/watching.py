"""Lets a preview look at a challenge before a transaction changes it, and have the last word on that."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Protocol

from sqlalchemy.orm import Session

from roadboard_server.site import Site


class Watcher(Protocol):
    def before(self, session: Session, slug: str) -> None:
        """The challenge has just been locked, perhaps not for the first time."""

    def after(self, site: Site, session: Session) -> None:
        """The transaction is about to commit. An exception rolls it back."""


_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watched_by(watcher: Watcher | None) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def tell_of_lock(session: Session, slug: str) -> None:
    if watcher := _watcher.get():
        watcher.before(session, slug)


def tell_of_end(site: Site, session: Session) -> None:
    """The last rule of every transaction."""
    if watcher := _watcher.get():
        watcher.after(site, session)
