"""Rules for the text that people give and others read."""

import re
import unicodedata
from urllib.parse import unquote

from roadboard_server.errors import Invalid

LONGEST_NAME = 120

# Papers group addresses as {a,b}@example.org. A name such as ViT@448px.ema is none.
_EMAIL_ADDRESS = re.compile(
    r"(?:[\w.+'%-]{1,64}|[{(\[][^{(\[@]{1,300}[})\]] ?)@(?!\d+px\.)(?:[\w-]{1,63}\.){1,8}[^\W\d_]{2,63}\b"
)
_DIRECTION_CONTROLS = {"LRO", "RLO", "LRE", "RLE", "PDF", "LRI", "RLI", "FSI", "PDI"}
# The combining accents, and the Latin letters that Unicode does not take apart.
_PLAIN_LETTERS = dict.fromkeys(range(0x300, 0x370), "") | str.maketrans(
    {
        "ø": "o",
        "ł": "l",
        "đ": "d",
        "ð": "d",
        "ħ": "h",
        "\u0131": "i",
        "æ": "ae",
        "œ": "oe",
        "þ": "th",
        "\u2019": "'",
    }
)


def public_name(text: str, what: str) -> str:
    """A name fit for a public page, with its spaces and accents in one form.

    The last word of `what` is the request's key, here and in `free_text`.
    """
    name = " ".join(unicodedata.normalize("NFC", text).split())
    if not any(character.isprintable() and character != " " for character in name):
        raise _refusal(what, "is empty")
    if len(name) > LONGEST_NAME:
        raise _refusal(what, f"is longer than {LONGEST_NAME} characters")
    if any(map(_is_control, name)):
        raise _refusal(what, "has control characters")
    if _EMAIL_ADDRESS.search(name):
        raise _refusal(what, "is public, so it may not hold an e-mail address")
    return name


def free_text(text: str, what: str, longest: int) -> str:
    """Lines of text, whatever system's line ends they came with."""
    lines = "\n".join(text.strip().splitlines())
    if len(lines) > longest:
        raise _refusal(what, f"is longer than {longest:,} characters")
    if any(_is_control(character) and character not in "\n\t" for character in lines):
        raise _refusal(what, "has control characters")
    return lines


def _refusal(what: str, reason: str) -> Invalid:
    return Invalid(f"The {what} {reason}.", field=what.rpartition(" ")[2])


def folded_name(name: str) -> str:
    """Equal for names that differ only in case, width or invisible characters."""
    visible = "".join(character for character in name if unicodedata.category(character) != "Cf")
    return " ".join(unicodedata.normalize("NFKC", visible).casefold().split())


def searchable(text: str) -> str:
    """Without case or accents, so that "muller" finds Müller."""
    if text.isascii():
        return " ".join(text.lower().split())
    parts = unicodedata.normalize("NFD", folded_name(text)).translate(_PLAIN_LETTERS)
    return unicodedata.normalize("NFC", parts)


def _is_control(character: str) -> bool:
    return (
        unicodedata.category(character) in ("Cc", "Cs")
        or unicodedata.bidirectional(character) in _DIRECTION_CONTROLS
    )


def without_email_addresses(text: str) -> str:
    return _EMAIL_ADDRESS.sub("[address hidden]", text) if "@" in text else text


def web_link(text: str) -> str | None:
    """The link, if it is safe to offer in a page."""
    is_web = re.fullmatch(r"https?://[^\s<>\"]+", text, re.IGNORECASE)
    return text if is_web and not _EMAIL_ADDRESS.search(unquote(text)) else None


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
