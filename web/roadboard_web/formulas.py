"""LaTeX as MathML, which browsers set without a script or a font of ours."""

import html
import re
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

_LONGEST = 2000
# Each of these repeats its argument, so a few nested ones would fill the memory.
_REPEATING = re.compile(r"\\(newcommand|newenvironment|def|DeclareMathOperator|sideset)(?![a-zA-Z])")
# Not href, class and style, which \href, \class and \style would set.
_ATTRIBUTES = {
    *("accent", "accentunder", "columnalign", "columnlines", "columnspacing", "depth", "display"),
    *("displaystyle", "fence", "form", "height", "largeop", "linebreak", "linethickness", "lspace"),
    *("mathbackground", "mathcolor", "mathsize", "mathvariant", "maxsize", "minsize", "movablelimits"),
    *("notation", "rowlines", "rowspacing", "rspace", "scriptlevel", "separator", "stretchy", "voffset"),
    "width",
}
_ENVIRONMENT = re.compile(r"(?<=\\begin\{)[a-z*]+|(?<=\\end\{)[a-z*]+")
_KNOWN_AS = {"aligned": "align*", "gathered": "matrix", "gather": "matrix", "gather*": "matrix"}
"""The library would set these on one line."""
_CHARACTER_CODE = re.compile(r"&#x[0-9A-Fa-f]{1,6};")


def mathml(latex: str, is_block: bool) -> str:
    """A formula that cannot be set is shown as it was typed."""
    if len(latex) > _LONGEST:
        return _as_typed(latex, f"it has more than {_LONGEST:,} characters")
    if repeating := _REPEATING.search(latex):
        return _as_typed(latex, f"{repeating[0]} is not supported")
    # With either of these, the library would drop parts without a word.
    unescaped = re.sub(r"\\.", "", latex)
    if unescaped.count("{") != unescaped.count("}"):
        return _as_typed(latex, "a brace is missing")
    if "%" in unescaped:
        return _as_typed(latex, r"write a percent sign as \%")
    known = _ENVIRONMENT.sub(lambda name: _KNOWN_AS.get(name[0], name[0]), latex)
    try:
        return _written(convert_to_element(known, display="block" if is_block else "inline"))
    except Exception:  # Its errors have no common base, and bad input also raises built-in ones.
        return _as_typed(latex, "it is not valid LaTeX")


def _written(element: Element) -> str:
    """The library's own writer unescapes all text, which would turn \\text{<b>} into markup."""
    attributes = "".join(
        f' {name}="{html.escape(value)}"' for name, value in element.items() if name in _ATTRIBUTES
    )
    text = _CHARACTER_CODE.sub(lambda code: html.unescape(code[0]), element.text or "")
    return f"<{element.tag}{attributes}>{html.escape(text)}{''.join(map(_written, element))}</{element.tag}>"


def _as_typed(latex: str, reason: str) -> str:
    return f'<code>{html.escape(latex)}</code> <span class="muted">(not shown as a formula: {reason})</span>'
