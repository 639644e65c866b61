"""Finds addresses in text and JSON, and replaces them."""

import re
from collections.abc import Callable, Collection
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.mailbox_digests import mailbox_digester
from roadboard_server.accounts.models import User

Rewrite = Callable[[str], str]


def _whole(address: str, letters: str = r"\w+-") -> re.Pattern[str]:
    """Not as the end or the start of a longer address."""
    return re.compile(rf"(?<![{letters}])(?<![{letters}][.']){address}(?![\w-]|\.\w)", re.IGNORECASE)


# Marks such as = and / may be a part of an address, or stand in front of one. So both readings are tried.
_ADDRESSES = [
    _whole(rf"[{letters}]+(?:[.'][{letters}]+)*@[\w-]+(?:\.[\w-]+)*", letters)
    for letters in (r"\w#$&*/=?^`{|}~+-", r"\w+-")
]


def replacing_address(address: str, replacement: str) -> Rewrite:
    pattern = _whole(re.escape(address))
    return lambda text: pattern.sub(lambda match: replacement, text)


def replacing_mailboxes(session: Session, digests: Collection[str], replacement: str) -> Rewrite:
    """In every spelling, but for the address of an account."""
    digest = mailbox_digester(session)

    def replace(match: re.Match[str]) -> str:
        if digest(match[0]) not in digests:
            return match[0]
        return (
            match[0] if session.scalar(sa.select(User.id).filter_by(email=match[0].lower())) else replacement
        )

    def rewrite(text: str) -> str:
        for pattern in _ADDRESSES:
            text = pattern.sub(replace, text)
        return text

    return rewrite


def rewritten(value: Any, rewrite: Rewrite) -> Any:
    """A copy of a JSON value."""
    if isinstance(value, dict):
        return {rewritten(key, rewrite): rewritten(each, rewrite) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(rewritten(each, rewrite) for each in value)
    return rewrite(value) if isinstance(value, str) and "@" in value else value
