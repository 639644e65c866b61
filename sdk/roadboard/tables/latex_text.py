"""Spells any text in what pdflatex can set with its default fonts and no package."""

# ruff: noqa: RUF001

import functools
import unicodedata
from typing import NamedTuple

from roadboard.plain_text import one_line


class Glyph(NamedTuple):
    """LaTeX that takes about the room of one letter."""

    code: str
    is_exact: bool = True
    """False if it only stands in for the character."""


def _pairs(characters: str, spellings: str, pattern: str = "{}") -> dict[str, str]:
    return dict(zip(characters, map(pattern.format, spellings.split()), strict=True))


_COMMANDS = (
    {character: f"\\{character}" for character in "#%&_{}"}
    | _pairs("\\^~<>|", "backslash asciicircum asciitilde less greater bar", r"\text{}{{}}")
    | _pairs("ßæÆœŒøØłŁı…", "ss ae AE oe OE o O l L i ldots", r"\{}{{}}")
    | _pairs('"“”‘’`‐–—¡¿', "{''} {``} {''} {`} {'} {`} - -- --- {!`} {?`}")
    | _pairs(
        "αβγδεζηθικλμνξπρςστυφχψωϵϑϕΓΔΘΛΞΠΣΥΦΨΩ",
        "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho varsigma sigma "
        "tau upsilon varphi chi psi omega epsilon vartheta phi Gamma Delta Theta Lambda Xi Pi Sigma Upsilon "
        "Phi Psi Omega",
        r"$\{}$",
    )
    # The text versions of these need fonts that a small installation lacks.
    | _pairs(
        "$↑↓→←↔×÷±·•≤≥≠≈∞†‡★∗∇∂ℓ∆",
        "$ uparrow downarrow rightarrow leftarrow leftrightarrow times div pm cdot bullet leq geq neq approx "
        "infty dagger ddagger star ast nabla partial ell Delta",
        r"$\{}$",
    )
    | {"−": "$-$", "°": r"$^\circ$"}
)
_CYRILLIC = _pairs(
    "абвгдеёжзийклмнопрстуфхцчшщъыьэюяєіїґўђјљњћџ",
    "a b v g d e yo zh z i y k l m n o p r s t u f kh ts ch sh shch "
    "' y ' e yu ya ye i yi g w dj j lj nj c dz",
)
_LOOKALIKES = (
    _CYRILLIC
    | {letter.upper(): latin.capitalize() for letter, latin in _CYRILLIC.items()}
    | _pairs("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "A B E Z H I K M N O P T X o")
    | _pairs("đĐðÐþÞħĦəƏŋŊ«»„‚ʼ′⁄、。©®ー", "d D d D th Th h H e E ng Ng \" \" \" ' ' ' / , . (c) (R) -")
)
_ABOVE = _pairs(
    "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c", "` ' ^ ~ = u . \" r H v"
)
_BELOW = _pairs("\u0323\u0326\u0327\u0328\u0331", "d c c c b")
_SYLLABLES = ("HANGUL SYLLABLE ", "HIRAGANA LETTER ", "KATAKANA LETTER ")
_LIGATURES = "-',"


def glyphs(text: str) -> list[Glyph]:
    """Accents and Greek stay. Other scripts get Latin letters or code points, and symbols a name."""
    spelled: list[Glyph] = []
    for character in unicodedata.normalize("NFC", " ".join(one_line(text).split())):
        for glyph in _spelled(character):
            if spelled and glyph.code[0] in _LIGATURES and spelled[-1].code.endswith(glyph.code[0]):
                glyph = glyph._replace(code=f"{{}}{glyph.code}")
            spelled.append(glyph)
    return spelled


@functools.lru_cache(4096)
def _spelled(character: str) -> tuple[Glyph, ...]:
    if character in _COMMANDS or character.isascii():
        return (Glyph(_COMMANDS.get(character, character)),)
    if character in _LOOKALIKES:
        return _stand_in(_LOOKALIKES[character])
    name, category = unicodedata.name(character, ""), unicodedata.category(character)
    if name.startswith(_SYLLABLES):
        return _stand_in(name.split()[-1].lower())
    base, *marks = list(unicodedata.normalize("NFD", character))
    if marks and base.isascii() and base.isalpha():
        return (_accented(base, marks),)
    if marks and category.startswith("L"):
        return _stand_in(base)
    if (plain := unicodedata.normalize("NFKC", character)) != character:
        kind = unicodedata.decomposition(character).partition(" ")[0]
        if kind in ("<super>", "<sub>"):
            return (Glyph(rf"\text{kind[1:-1]}script{{{''.join(each.code for each in _stand_in(plain))}}}"),)
        return _stand_in(plain)
    if category == "Cf" or name.startswith(("COMBINING", "VARIATION SELECTOR", "EMOJI MODIFIER")):
        return ()
    is_named = name and category[0] in "SP"
    return _stand_in(f"[{name.lower()}]" if is_named else f"[U+{ord(character):04X}]")


def _stand_in(text: str) -> tuple[Glyph, ...]:
    return tuple(Glyph(glyph.code, False) for character in text for glyph in _spelled(character))


def _accented(letter: str, marks: list[str]) -> Glyph:
    """LaTeX cannot stack accents, so a letter keeps one above and one below."""
    above, below = ([accents[mark] for mark in marks if mark in accents][:1] for accents in (_ABOVE, _BELOW))
    code = f"\\{letter}" if above and letter in "ij" else letter
    for accent in above + below:
        code = f"\\{accent}{{{code}}}"
    return Glyph(code, len(above + below) == len(marks))
