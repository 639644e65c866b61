"""Puts the Python values that release 0.1.0 wrote into the audit log in words. The stored text stays."""

import ast
import re
from contextlib import suppress

from roadboard_server.challenges.config import ChallengeSettings, SplitSettings
from roadboard_server.challenges.setting_words import change_in_words, spelled

_TABLES: dict[str, type[ChallengeSettings | SplitSettings]] = {
    "edited the challenge": ChallengeSettings,
    "added a split": SplitSettings,
    "edited a split": SplitSettings,
}
_CONSTANTS = {"None": None, "True": True, "False": False}


def reworded(action: str, note: str) -> str:
    note = re.sub(r"(?<!\S)([0-9a-f]{12})[0-9a-f]{52}\b", r"version \1", note)
    if table := _TABLES.get(action):
        return "; ".join(_setting(table, part) for part in note.split("; ") if part)
    if action == "edited a submission":
        return re.sub(r"(?!method)\b(\w+) → (None|True|False)(?=;|$)", _declaration, note)
    return note


def _setting(table: type[ChallengeSettings | SplitSettings], part: str) -> str:
    if found := re.fullmatch(r"(\w+): (.*) → (.*)", part, re.DOTALL):
        key, *texts = found.groups()
        with suppress(ValueError, SyntaxError, TypeError):  # Then it is in words already.
            old, new = (table.model_validate({key: _value(text)}, strict=False) for text in texts)
            return change_in_words(key, getattr(old, key), getattr(new, key))
    return part


def _value(text: str) -> object:
    return ast.literal_eval(text) if text.startswith(("{", "[")) else _CONSTANTS.get(text, text)


def _declaration(found: re.Match[str]) -> str:
    return f"{found[1].replace('_', ' ')} → {spelled(found[1], _CONSTANTS[found[2]])}"
