"""Errors whose message is meant for the person who supplied the input."""

from typing import Any

from roadboard.plain_text import one_line, without_controls


class RoadboardError(Exception):
    """Bad input, explained well enough to be shown without a traceback."""

    def __str__(self) -> str:
        # It may quote a file's name or a site's answer, and it ends up on a terminal.
        return without_controls(super().__str__())


class InvalidLabels(RoadboardError):
    """The labels or the frame list cannot be imported, or a prepared truth cannot be read."""


class InvalidSubmission(RoadboardError):
    """The submission is at fault. The message never depends on the labels."""

    def __init__(self, problems: list[str], info: Any = None) -> None:
        self.problems = list(map(one_line, problems))
        super().__init__("\n- ".join(["The submission is not valid:", *self.problems]))
        self.info = info
        """The file's `SubmissionInfo`, or None if it could not be read to its end."""


class TrackNotInstalled(RoadboardError):
    """The ground truth is of a track whose package is not installed, or could not be loaded."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f'The track "{one_line(name)}" is not installed. '
            "Install its package in the same Python environment as Roadboard."
        )


class SiteError(RoadboardError):
    """A site refused a request or, where `status` is None, could not be reached."""

    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_retryable(self) -> bool:
        return self.status is None or self.status == 408 or (self.status >= 500 and self.status != 507)


class Problem(RoadboardError):
    """One fault in one frame or file. Reading goes on, and faults are counted by `kind`."""

    def __init__(self, kind: str, detail: str = "") -> None:
        super().__init__(f"{kind}: {detail}" if detail else kind)
        self.kind = kind
        self.detail = detail


class OverLimit(RoadboardError):
    """The input is past a stated limit. Reading stops at once."""
