"""What is wrong with a value, in words: after its key for a file, and as a sentence for pages and the API."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from roadboard.plain_text import one_line
from roadboard_server.errors import Invalid

_NAMES = {
    "as_of": "the date",
    "at": "the time",
    "before": '"before"',
    "closes_at": "the closing time",
    "combined": "the combined leaderboard",
    "combined.splits": "the combined leaderboard",
    "contact": "the contact address",
    "email": "the e-mail address",
    "forum": "the forum's link",
    "grace_minutes": "the grace period",
    "keep_files_days": "the number of days to keep files",
    "labels": "the ground truth",
    "list_by": "the submission to list",
    "max_upload_size": "the maximum upload size",
    "no_quota": '"No quota"',
    "number": "the page",
    "opens_at": "the opening time",
    "private": "the list of private sequences",
    "q": "the search",
    "quota": "the quota",
    "quota.days": "the quota's number of days",
    "quota.submissions": "the quota's number of submissions",
    "quota.total": "the quota's total",
    "private_share": "the private share",
    "rank_by": "the ranking metric",
    "sha256": "the SHA-256",
    "share_truth": "the offer of a download",
    "slug": "the short name",
    "sort": "the column to sort by",
    "weights": "the weights",
}
"""Any other key is called by its own words."""

_NO_SUCH_KEY, _REQUIRED = "there is no such key", "this key is required"
_YES_OR_NO = "it must be true or false"
_SIZE = 'it must be a size with a unit, such as "5 GiB"'
_REASONS = {
    "extra_forbidden": _NO_SUCH_KEY,
    "missing": _REQUIRED,
    "json_invalid": "it is not valid JSON",
    "greater_than": "it must be greater than {gt}",
    "greater_than_equal": "it must be at least {ge}",
    "less_than": "it must be less than {lt}",
    "less_than_equal": "it must be at most {le}",
    "multiple_of": "it must be a multiple of {multiple_of}",
    "finite_number": "it must be a finite number",
    "too_short": "it needs at least {min_length} entries",
    "too_long": "it may have at most {max_length} entries",
    "string_too_short": "it needs at least {min_length} characters",
    "string_too_long": "it may have at most {max_length} characters",
    "string_unicode": "it must be UTF-8 text",
    "literal_error": "it must be {expected}",
    "enum": "it must be {expected}",
    "int_parsing_size": "it is too large",
    "byte_size": _SIZE,
    "byte_size_unit": _SIZE,
}
_KINDS = {
    "bool": _YES_OR_NO,
    "int": "it must be a whole number",
    "float": "it must be a number",
    "string": "it must be text",
    **dict.fromkeys(("list", "tuple", "set"), "it must be a list"),
    **dict.fromkeys(("dict", "model", "dataclass"), "it must be a table of keys and values"),
    "date": "it must be a date, such as 2027-05-31",
    **dict.fromkeys(
        ("datetime", "timezone"), "it must be a time with its zone, such as 2027-05-31T23:59:59Z"
    ),
    "url": "it must be a web address",
}
"""By the first word of pydantic's other types of error, which all mean a value of the wrong kind."""

_pattern_rules: dict[str, str] = {}


def worded_pattern(pattern: str, rule: str) -> str:
    """Returns the pattern. A value that does not match it is told the rule."""
    _pattern_rules[pattern] = rule
    return pattern


@dataclass(frozen=True)
class Fault:
    keys: tuple[str, ...]
    reason: str
    """A clause such as "it must be after `opens_at`", with other keys in backticks."""

    @property
    def field(self) -> str:
        return ".".join(self.keys)

    def __str__(self) -> str:
        return f"{self.field}: {self.reason}"

    def sentence(self) -> str:
        reason = re.sub(r"`(\w+)`", lambda key: _NAMES.get(key[1], f'"{key[1]}"'), self.reason)
        if reason == _NO_SUCH_KEY:
            return f'There is no key "{self.keys[-1]}".'
        if reason == _REQUIRED:
            text = f'the key "{self.keys[-1]}" is missing' if self.keys else "the request has no body"
        elif reason.startswith("it "):
            text = f"{self._subject()} {reason.removeprefix('it ')}"
        elif reason.startswith("give ") and reason.endswith("not both"):
            text = reason
        else:
            text = f"check {self._subject()}: {reason}"
        return f"{text[0].upper()}{text[1:]}."

    def _subject(self) -> str:
        if not self.keys:
            return "the request"
        *outer, last = self.keys
        if last.isdecimal() and outer:
            return f"entry {int(last) + 1:,} of {Fault(tuple(outer), '')._subject()}"
        if outer[-1:] in (["weights"], ["splits"]):
            return f'the weight of "{last}"'
        if self.reason == _YES_OR_NO:
            return f'"{last}"'  # A switch's name is no noun.
        return _NAMES.get(self.field) or _NAMES.get(last) or f"the {last.replace('_', ' ')}"


class InvalidField(Invalid):
    """`where` is the key as a challenge file spells it, and so is the error's text."""

    def __init__(self, where: str, reason: str) -> None:
        # A split's own route has its keys at the top.
        self.fault = Fault(tuple(re.sub(r"^splits\.[^.]+\.", "", where).split(".")), reason)
        super().__init__(f"{where}: {reason}.", field=self.fault.field)


def fault_of(error: Mapping[str, Any]) -> Fault:
    """One of pydantic's errors."""
    keys = tuple(one_line(str(key))[:100] for key in error["loc"] if key != "[key]")
    return Fault(() if error["type"] == "json_invalid" else keys, _reason(error, keys))


def _reason(error: Mapping[str, Any], keys: tuple[str, ...]) -> str:
    kind, context = error["type"], error.get("ctx", {})
    if kind == "value_error":
        return one_line(error["msg"].removeprefix("Value error, ")).removesuffix(".")
    if kind == "string_pattern_mismatch":
        return _pattern_rules.get(context["pattern"], "it has characters that are not allowed")
    if context.get("min_length") == 1:
        return "it must not be empty"
    if kind == "model_type" and keys[-1:] == ("quota",):
        return "it must be a table, such as { submissions = 3, days = 30 }"
    if kind in _REASONS:
        return _REASONS[kind].format_map({key: _spelled(value) for key, value in context.items()})
    return _KINDS.get(kind.partition("_")[0], "it is not valid")


def _spelled(value: object) -> str:
    return f"{value:,.15g}" if isinstance(value, int | float) else str(value).replace("'", '"')
