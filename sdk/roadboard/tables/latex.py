"""Writes a table as LaTeX that needs only booktabs, and fits any page."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from roadboard.plain_text import one_line
from roadboard.tables.columns import Column, groups_of, side_by_side
from roadboard.tables.latex_text import Glyph, glyphs

# Widths are in letters.
_LINE = 32
_LONGEST_CELL = 8 * _LINE
_LONGEST_CAPTION = 1200
_LONGEST_WORD = 16
_CAPTION_LINE = 50
_COLUMN_GAP = 1.5
_ONE_COLUMN = 46
"""What fits one column of a two-column paper."""
_WIDEST = 145
"""A wider table would be shrunk to under 7 pt across both columns of a paper."""
_WIDEST_PART = 110
_PAGE_LINES = 48
_MOST_WAITING_FLOATS = 12

# Only TeX knows the page and the font, so it does the measuring. pdfTeX can scale a box without graphicx.
_FIT = r"""% \fittable{LINES}{TABULAR} shrinks a table to the page, less so many lines for its caption.
\providecommand{\fittable}[2]{{\setlength{\tabcolsep}{4pt}\sbox0{#2}%
  \dimen0=\dimexpr 1pt*\linewidth/\wd0-1sp\relax
  \dimen2=\dimexpr 1pt*\dimexpr\textheight-#1\baselineskip\relax/\dimexpr\ht0+\dp0\relax\relax
  \ifdim\dimen2<\dimen0 \dimen0=\dimen2 \fi \edef\factor{\csname strip@pt\endcsname\dimen0}%
  \ifdim\dimen0>1pt \usebox0\else\ifdefined\scalebox \scalebox{\factor}{\usebox0}\else
    \sbox2{\pdfsave\pdfsetmatrix{\factor\space 0 0 \factor}\rlap{\copy0}\pdfrestore}%
    \wd2=\factor\wd0 \ht2=\factor\ht0 \dp2=\factor\dp0 \usebox2\fi\fi}}"""


class _Cell(NamedTuple):
    code: str
    width: int
    lines: int
    original: str
    """The text, if the code only stands in for it."""


_Setter = Callable[[str], _Cell]


def latex_table(names: Sequence[Column], figures: Sequence[Column], caption: str) -> str:
    """A table that is too long or far too wide continues in further floats, each with the `names`."""
    cell = _setter([text for each in names for text in each.cells] + [each.group for each in figures])
    figures = [
        replace(each, cells=[text.replace("-", "\N{MINUS SIGN}") for text in each.cells]) for each in figures
    ]
    widths = {
        id(each): max(cell(text).width for text in (each.heading, *each.cells)) + _COLUMN_GAP
        for each in (*names, *figures)
    }

    def width(columns: Sequence[Column]) -> float:
        return sum(
            max(cell(group).width, sum(widths[id(each)] for each in members))
            for group, members in groups_of(columns)
        )

    widest = _WIDEST if width([*names, *figures]) <= _WIDEST else _WIDEST_PART
    parts = side_by_side(names, figures, lambda columns: width(columns) <= widest)
    title = _shortened(glyphs(caption), _LONGEST_CAPTION)
    caption_lines = len(title) // _CAPTION_LINE + 3
    heights = [
        max(cell(text).lines for text in row) for row in zip(*(each.cells for each in names), strict=True)
    ]
    floats = [(part, rows) for part in parts for rows in _pages(heights, caption_lines)]
    is_small = (
        len(floats) == 1 and width(parts[0]) <= _ONE_COLUMN and sum(heights) + 2 * caption_lines < _PAGE_LINES
    )
    kind = "table" if is_small else "table*"
    lines = [r"% Needs \usepackage{booktabs}", _FIT]
    for number, (columns, rows) in enumerate(floats):
        if number and number % _MOST_WAITING_FLOATS == 0:
            lines.append(r"\clearpage")
        lines += [rf"\begin{{{kind}}}", r"\centering"]
        if number:
            lines.append(r"\tablename~\thetable, continued\par")
        else:
            lines += [r"\setlength{\emergencystretch}{\linewidth}", rf"\caption{{{_breakable(title)}}}"]
        lines += [
            rf"\smallskip\fittable{{{3 if number else caption_lines}}}{{%",
            *_tabular(columns, rows, cell),
        ]
        lines += ["}", rf"\end{{{kind}}}"]
    return "\n".join(lines) + "\n"


def _pages(heights: Sequence[int], caption_lines: int) -> Iterator[range]:
    start, used = 0, caption_lines
    for row, height in enumerate(heights):
        if used + height > _PAGE_LINES - 4:
            yield range(start, row)
            start, used = row, 2
        used += height
    yield range(start, len(heights))


def _tabular(columns: Sequence[Column], rows: range, cell: _Setter) -> Iterator[str]:
    yield rf"\begin{{tabular}}{{{''.join('l' if each.is_text else 'r' for each in columns)}}}"
    yield r"\toprule"
    if any(each.group for each in columns):
        spans, rules, first = [], "", 1
        for group, members in groups_of(columns):
            over = cell(group)
            spans.append(over._replace(code=rf"\multicolumn{{{len(members)}}}{{c}}{{{over.code}}}"))
            rules += rf"\cmidrule(lr){{{first}-{first + len(members) - 1}}}" if group else ""
            first += len(members)
        yield _row(spans)
        yield rules
    yield _row([cell(each.heading) for each in columns])
    yield r"\midrule"
    for row in rows:
        cells = [(cell(each.cells[row]), row in each.best) for each in columns]
        yield _row([one._replace(code=rf"\textbf{{{one.code}}}") if best else one for one, best in cells])
    yield r"\bottomrule"
    yield r"\end{tabular}%"


def _row(cells: Sequence[_Cell]) -> str:
    """A comment keeps what pdflatex cannot set, for an author whose fonts can."""
    originals = "; ".join(each.original for each in cells if each.original).replace("\\", " ")
    return " & ".join(each.code for each in cells) + r" \\" + (f" % {originals}" if originals else "")


def _setter(names: Sequence[str]) -> _Setter:
    """Different names that would look the same are numbered."""
    spelled = {name: _shortened(glyphs(name), _LONGEST_CELL) for name in names}
    uses: Counter[str] = Counter()
    for name in sorted(spelled, key=lambda name: not name.isascii()):
        uses[code := _code(spelled[name])] += 1
        if uses[code] > 1:
            spelled[name] += map(Glyph, f" ({uses[code]})")

    @functools.cache
    def cell(text: str) -> _Cell:
        letters = spelled[text] if text in spelled else _shortened(glyphs(text), _LONGEST_CELL)
        lines = _wrapped(letters)
        # After the end of a row, LaTeX would read these as its options, even past a space.
        codes = (_code(line).lstrip() for line in lines)
        code = r"\\".join("{}" * line.startswith(("[", "*")) + line for line in codes)
        if len(lines) > 1:
            code = rf"\begin{{tabular}}[t]{{@{{}}l@{{}}}}{code}\end{{tabular}}"
        original = "" if all(each.is_exact for each in letters) else one_line(text)[:1000]
        return _Cell(code, max(map(len, lines)), len(lines), original)

    return cell


def _code(letters: Sequence[Glyph]) -> str:
    return "".join(each.code for each in letters)


def _shortened(letters: list[Glyph], longest: int) -> list[Glyph]:
    """Without its middle, since similar names tend to differ at their ends."""
    if len(letters) <= longest:
        return letters
    return [*letters[: longest * 3 // 4], Glyph(r"\ldots{}", False), *letters[1 - longest // 4 :]]


def _wrapped(letters: list[Glyph]) -> list[list[Glyph]]:
    lines = []
    while len(letters) > _LINE:
        ends = range(_LINE, _LINE // 2, -1)
        breaks = (
            end for marks in ((" ", "]"), ("-", "/", r"\_")) for end in ends if letters[end - 1].code in marks
        )
        end = next(breaks, _LINE)
        lines.append(letters[:end])
        letters = letters[end:]
    return [*lines, letters]


def _breakable(letters: Sequence[Glyph]) -> str:
    words = (list(word) for _, word in groupby(letters, lambda each: each.code == " "))
    return "".join(
        r"\allowbreak{}".join(
            _code(word[start : start + _LONGEST_WORD]) for start in range(0, len(word), _LONGEST_WORD)
        )
        for word in words
    )
