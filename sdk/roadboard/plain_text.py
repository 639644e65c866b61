"""Takes out of a stranger's text the characters that steer a terminal or reorder a page."""

import re

_LINE_BREAK = re.compile(r"\r\n|[\r\v\f\x85\u2028\u2029]")
# Other format characters stay: Persian, Indic scripts, Thai and emoji need the joiners and the like.
_CONTROL = re.compile(
    r"[\x00-\x09\x0b-\x1f\x7f-\x9f"
    r"\u061c\u200e\u200f\u202a-\u202e\u2066-\u206f"  # Writing direction.
    r"\ufeff\ufff9-\ufffb"  # The byte order mark, and annotations that hide text.
    r"\ud800-\udfff]"  # Lone surrogates, which no encoding takes.
)


def without_controls(text: str) -> str:
    """Every kind of line break becomes a line feed, and a tab a space."""
    return _CONTROL.sub("", _LINE_BREAK.sub("\n", text).replace("\t", " "))


def one_line(text: str) -> str:
    """For names. As `without_controls`, with a space for each line break, and none at the ends."""
    return without_controls(text).replace("\n", " ").strip()
