"""Markdown with tables, formulas and a challenge's own pictures. It has no HTML, and loads nothing else."""

import functools
import re
from collections.abc import Sequence
from typing import Any, cast
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from markupsafe import Markup
from mdit_py_plugins.dollarmath.index import dollarmath_plugin, math_block_dollar
from sqlalchemy.orm import Session, object_session

from roadboard_server.challenges.models import Challenge
from roadboard_server.challenges.pictures import COVER, Picture, pictures_of, plain_name
from roadboard_web.formulas import mathml

_MOST_FORMULA_LINES = 60
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]*:|//", re.IGNORECASE)

Pictures = tuple[tuple[str, tuple[str, int, int]], ...]
"""Each name, with its address, width and height."""


def markdown(text: str, challenge: Challenge | None = None) -> Markup:
    if challenge is None or "![" not in text:
        return _rendered(text, ())
    found = pictures(challenge).items()
    return _rendered(text, tuple((name, (it.path(challenge), it.width, it.height)) for name, it in found))


def pictures(challenge: Challenge) -> dict[str, Picture]:
    """For a page that is rendered while the challenge's session is open."""
    return pictures_of(cast(Session, object_session(challenge)), challenge)


def cover_path(challenge: Challenge) -> str | None:
    cover = pictures(challenge).get(COVER)
    return cover.path(challenge) if cover else None


@functools.lru_cache(maxsize=512)
def _rendered(text: str, pictures: Pictures) -> Markup:
    return Markup(_markdown.render(text, {"pictures": dict(pictures)}))


def _picture(renderer: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    source = str(tokens[index].attrs["src"])
    words = renderer.renderInlineAsText(tokens[index].children, options, env)
    if _ELSEWHERE.match(source):
        is_in_link = tokens[index - 1].type == "link_open"
        link = Markup("{1}" if is_in_link else '<a href="{0}">{1}</a>')
        return str(link.format(source, words or source))
    name = plain_name(unquote(source).rpartition("/")[2])
    if name not in env["pictures"]:
        return str(Markup('{} <span class="muted">(the picture {} is missing)</span>').format(words, name))
    picture = Markup('<img src="{}" width="{}" height="{}" alt="{}" loading="lazy">')
    return str(picture.format(*env["pictures"][name], words))


def _formula(renderer: RendererHTML, tokens: Sequence[Token], index: int, options: Any, env: Any) -> str:
    is_block = tokens[index].markup == "$$"
    formula = mathml(tokens[index].content.strip(), is_block)
    return f'<span class="formula" tabindex="0">{formula}</span>' if is_block else formula


def _formula_lines(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    if state.src.count("$$", state.bMarks[start], state.eMarks[start]) > 2:  # They are several.
        return False
    # Or each $$ that is never closed would be followed to the end of the text.
    return math_block_dollar(allow_labels=False)(state, start, min(end, start + _MOST_FORMULA_LINES), silent)


_markdown = MarkdownIt("commonmark", {"html": False}).enable("table")
# Without spaces inside and digits outside, so that "$5 and $10" stays prose.
_markdown.use(dollarmath_plugin, allow_space=False, allow_digits=False, double_inline=True)
_markdown.block.ruler.at("math_block", _formula_lines)
_markdown.add_render_rule("image", _picture)
_markdown.add_render_rule("table_open", lambda *_: '<div class="scroll" tabindex="0"><table>')
_markdown.add_render_rule("table_close", lambda *_: "</table></div>")
for _kind in ("math_inline", "math_inline_double", "math_block"):
    _markdown.add_render_rule(_kind, _formula)
