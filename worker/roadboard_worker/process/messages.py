"""How a worker and its child talk.

Requests are pickled. Answers are JSON, since a child reads a stranger's file.
"""

import json
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

REQUEST_FILE = "request.pickle"
LONGEST_MESSAGE = 65536
"""Between a worker and its fork server."""


@dataclass(frozen=True, kw_only=True)
class Request:
    module: ClassVar[str]
    """The child that handles it, as `python -m` takes it."""


@dataclass(frozen=True)
class Progress:
    fraction: float


@dataclass(frozen=True)
class Failure:
    """An exception that the child did not expect."""

    traceback: str
    is_disk_full: bool
    lacks_track: bool = False


def encode(answer: Any) -> str:
    """A dataclass as one line."""
    return json.dumps([type(answer).__name__, asdict(answer)], allow_nan=False) + "\n"
