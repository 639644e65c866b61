"""Finds addresses in text and JSON, and replaces them."""

import re
from collections.abc import Callable, Collection
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.accounts.mailbox_digests import mailbox_digester
from roadboard_server.accounts.models import User

Rewrite = Callable[[str], str]


_WORD = r"0-9A-Za-z_\u00c0-\u052f"
"""Of the scripts that put spaces between words. In Chinese, say, an address touches its neighbours."""


def _whole(address: str, word: str, marks: str = "+-") -> re.Pattern[str]:
    """Not as a part of a longer address. It may follow an escaped line end, or be in Markdown's italics."""
    letter = f"[{word}{marks}]"
    start = rf"(?:(?<=\\[nt])|(?<!{letter})(?<!{letter}[.']))"
    plain, in_italics = rf"{start}{address}(?![{word}-]|\.[{word}])", rf"(?<=\b_){address}(?=_\b)"
    return re.compile(f"{plain}|{in_italics}", re.IGNORECASE)


def _any_address(word: str, marks: str) -> re.Pattern[str]:
    name, label = f"[{word}{marks}]{{1,64}}", f"[{word}-]{{1,63}}"
    return _whole(rf"{name}(?:[.']{name}){{0,16}}@{label}(?:\.{label})*", word, marks)


# Marks such as = and /, and other scripts, may be a part of an address or stand beside one. So each is tried.
_ADDRESSES = [_any_address(r"\w", "#$&*/=?^`{|}~+-"), _any_address(r"\w", "+-"), _any_address(_WORD, "+-")]


def replacing_address(address: str, replacement: str) -> Rewrite:
    pattern = _whole(re.escape(address), _WORD if address.isascii() else r"\w")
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
