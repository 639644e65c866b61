"""What a submission says about itself."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any

from roadboard.plain_text import one_line, without_controls
from roadboard.util.problems import Problems
from roadboard.v1.header_pb2 import SubmissionHeader


@dataclass(frozen=True)
class SubmissionInfo:
    """What a submission file says about itself. All of it is optional, and none of it changes a score.

    Attributes:
        account: The e-mail address of a member of the submitting team.
        method: The name on the leaderboard.
        authors: The authors' names.
        affiliation: Their institution.
        description: A few sentences on the method.
        link: The address of a paper or of code.
        frame_dt: The number of frames that the method skips between two predictions.
        runtime_ms: The method's runtime in milliseconds, as its authors measured it.

    Example:
        >>> info = roadboard.SubmissionInfo(method="Mine", authors=("A. Author",))
    """

    account: str = ""
    method: str = ""
    authors: tuple[str, ...] = ()
    affiliation: str = ""
    description: str = ""
    link: str = ""
    frame_dt: int | None = None
    runtime_ms: float | None = None

    @classmethod
    def from_header(cls, header: SubmissionHeader) -> "SubmissionInfo":
        timed = header.HasField("runtime_ms") and math.isfinite(header.runtime_ms)
        return cls(
            account=_text(header.account_name),
            method=_text(header.unique_method_name),
            authors=tuple(map(_text, header.authors)),
            affiliation=_text(header.affiliation),
            description=_text(header.description),
            link=_text(header.method_link),
            frame_dt=header.frame_dt if header.HasField("frame_dt") else None,
            runtime_ms=float(f"{header.runtime_ms:.7g}") if timed else None,
        )._cleaned()

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "SubmissionInfo":
        return cls(**values)._cleaned()

    def _cleaned(self) -> "SubmissionInfo":
        return replace(
            self,
            account=one_line(self.account),
            method=one_line(self.method),
            # Shards joined with `cat` are one valid message, in which the authors repeat.
            authors=tuple(dict.fromkeys(filter(None, map(one_line, self.authors)))),
            affiliation=one_line(self.affiliation),
            description=without_controls(self.description).strip(),
            link=one_line(self.link),
        )

    def to_header(self) -> SubmissionHeader:
        return SubmissionHeader(
            account_name=self.account or None,
            unique_method_name=self.method or None,
            authors=self.authors,
            affiliation=self.affiliation or None,
            description=self.description or None,
            method_link=self.link or None,
            frame_dt=self.frame_dt,
            runtime_ms=self.runtime_ms,
        )


def _text(value: str | bytes) -> str:
    # proto2 hands over bytes where a string is not UTF-8.
    return value.decode(errors="replace") if isinstance(value, bytes) else value


class ShardInfos:
    """Joins the shards' headers: each field comes from the first shard, by name, that has it."""

    def __init__(self) -> None:
        self._chosen: dict[str, tuple[str, Any]] = {}
        self._methods: set[str] = set()
        self._accounts: set[str] = set()

    def add(self, shard: str, info: SubmissionInfo) -> None:
        for field in fields(info):
            value = getattr(info, field.name)
            if value != field.default:
                self._chosen[field.name] = min(self._chosen.get(field.name, (shard, value)), (shard, value))
        for names, name in ((self._methods, info.method), (self._accounts, info.account.lower())):
            if name and len(names) < 100:
                names.add(name)

    def joined(self, problems: Problems) -> SubmissionInfo:
        for what, names in (("methods", self._methods), ("accounts", self._accounts)):
            if len(names) > 1:
                for name in names:
                    problems.add(f"Different {what} named by the shards", name)
        return SubmissionInfo(**{name: value for name, (_, value) in self._chosen.items()})
