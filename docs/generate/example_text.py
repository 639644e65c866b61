"""A request and its answer as short text, which is the same on every run."""

import hashlib
import json
import re
from typing import Any

import httpx

from docs.generate.markdown import WIDTH

_HEADERS = re.compile(r"tus-.*|upload-.*|location|roadboard-.*|retry-after")
_LONG_SECRET = re.compile(r"\b(rb_[\w-]{12})[\w-]{31}|\b([0-9a-f]{12})[0-9a-f]{52}\b")
_RANDOM = re.compile(
    r'(?<=rb_)[\w-]{12}|\b[0-9a-f]{12}(?=…)|\b[0-9a-f]{20}\b|(?<=digest": ")[0-9a-f]{16}'
    r"|(?P<code>\b[0-9a-f]{4}(-[0-9a-f]{4}){3}\b)"
)
_LOGIN_CODE = re.compile(r'(?<="code": ")[A-Z]{4}-[A-Z]{4}')
_MOST_PLAIN_ITEMS, _MOST_SCORES, _MOST_LINES, _LONGEST_TEXT = 4, 3, 8, 90
_MORE = "…"


def exchange_text(response: httpx.Response, with_answer: bool = True) -> str:
    """Empty if it would show no more than the route and the status."""
    request = response.request
    sent = [*_headers(request.headers), *_body(request.headers, request.content)]
    received = [*_headers(response.headers), *_body(response.headers, response.content)] * with_answer
    lines = [f"{request.method} {request.url.raw_path.decode()}", *sent]
    if received:
        lines += ["", f"{response.status_code} {response.reason_phrase}", *received]
    return "\n".join(["```http", *lines, "```"]) if sent or received else ""


def stable(text: str) -> str:
    """Replaces each id, hash and secret with a made-up one of its form, by order of appearance."""
    numbers: dict[str, int] = {}

    def made_up(match: re.Match[str]) -> str:
        digits = iter(hashlib.sha256(b"%d" % numbers.setdefault(match[0], len(numbers))).hexdigest())
        return "".join("-" if match["code"] and each == "-" else next(digits) for each in match[0])

    return _LOGIN_CODE.sub("WDJB-MJHT", _RANDOM.sub(made_up, text))


def _headers(headers: httpx.Headers) -> list[str]:
    return [f"{name.title()}: {value}" for name, value in headers.items() if _HEADERS.fullmatch(name)]


def _body(headers: httpx.Headers, content: bytes) -> list[str]:
    media_type = headers.get("content-type", "").partition(";")[0]
    if not content:
        return []
    if media_type.endswith("json"):
        return [_json(json.loads(_LONG_SECRET.sub(rf"\1\2{_MORE}", content.decode())), 0, 0)]
    if not media_type.startswith("text/"):
        return [f"(a file{f' of type {media_type}' * bool(media_type)})"]
    lines = re.sub(
        r"\d\.\d{5,}", lambda number: f"{float(number[0]):.4f}", content.decode("utf-8-sig")
    ).splitlines()
    return [_cut(line, WIDTH) for line in lines[:_MOST_LINES]] + [_MORE] * (len(lines) > _MOST_LINES)


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[:length] + _MORE


def _json(value: Any, indent: int, taken: int) -> str:
    """Fills its lines. `taken` is the length of the key before it."""
    inner = indent + 2
    if isinstance(value, dict):
        count = _shown_count(value)
        items = [f'"{key}": {_json(value[key], inner, len(key) + 4)}' for key in list(value)[:count]]
    elif isinstance(value, list):
        count = 1 if value and isinstance(value[0], dict | list) else _MOST_PLAIN_ITEMS
        items = [_json(item, inner, 0) for item in value[:count]]
    elif isinstance(value, float):
        return repr(round(value, 4) + 0.0)
    else:
        return json.dumps(_cut(value, _LONGEST_TEXT) if isinstance(value, str) else value, ensure_ascii=False)
    items += [_MORE] * (len(value) > count)
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    flat = f"{opening}{', '.join(items)}{closing}"
    if "\n" not in flat and indent + taken + len(flat) <= WIDTH:
        return flat
    lines = items[:1]
    for item in items[1:]:
        joined = f"{lines[-1]}, {item}"
        if item == _MORE or ("\n" not in joined and inner + len(joined) <= WIDTH):
            lines[-1] = joined
        else:
            lines.append(item)
    body = ",\n".join(" " * inner + line for line in lines)
    return f"{opening}\n{body}\n{' ' * indent}{closing}"


def _shown_count(values: dict[str, Any]) -> int:
    """An object is shortened only if it is a table of like things, such as scores by class."""
    if all(isinstance(each, dict) for each in values.values()):
        return 1
    return _MOST_SCORES if all(map(_is_score, values.values())) and any(values.values()) else len(values)


def _is_score(value: Any) -> bool:
    return all(map(_is_score, value)) if isinstance(value, list) else isinstance(value, float | None)
