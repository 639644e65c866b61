"""Errors whose message is meant for the person who supplied the input."""

from typing import Any

from roadboard.plain_text import one_line, without_controls


class RoadboardError(Exception):
    """Bad input, with a message that can be shown without a traceback. The other errors derive from it.

    Example:
        >>> try:
        ...     roadboard.score("prepared", "predictions.zip")
        ... except roadboard.RoadboardError as error:
        ...     sys.exit(str(error))
    """

    def __str__(self) -> str:
        # It may quote a file's name or a site's answer, and it ends up on a terminal.
        return without_controls(super().__str__())


class InvalidLabels(RoadboardError):
    """Ground truth or a frame list cannot be imported, or prepared ground truth cannot be read."""


class InvalidSubmission(RoadboardError):
    """A submission is not valid. The message never depends on the ground truth.

    Attributes:
        problems: One line for each kind of fault, with its count and a few examples.

    Example:
        >>> try:
        ...     roadboard.check("prepared", "predictions.zip")
        ... except roadboard.InvalidSubmission as invalid:
        ...     print(invalid.problems)
        ['Missing frames (1): drive,0007']
    """

    def __init__(self, problems: list[str], info: Any = None) -> None:
        self.problems = list(map(one_line, problems))
        super().__init__("\n- ".join(["The submission is not valid:", *self.problems]))
        self.info = info
        """The file's `SubmissionInfo`, or None if it could not be read to its end."""


class InvalidArrays(RoadboardError, ValueError):
    """Arrays or tensors that a program passed cannot be used. The message names the mistake."""


class TrackNotInstalled(RoadboardError):
    """The ground truth is of a track whose package is not installed, or could not be loaded."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f'The track "{one_line(name)}" is not installed. '
            "Install its package in the same Python environment as Roadboard."
        )


class SiteError(RoadboardError):
    """A site refused a request, or could not be reached. The message is the site's reason.

    Attributes:
        status: The HTTP status, or None if there was no answer.
    """

    def __init__(self, message: str, status: int | None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_retryable(self) -> bool:
        """Whether the same request may succeed later."""
        return self.status is None or self.status == 408 or (self.status >= 500 and self.status != 507)


class Problem(RoadboardError):
    """One fault in one frame or file. Reading goes on, and the report counts the faults of each kind.

    Args:
        kind: What is wrong, in the plural and the same for every frame.
        detail: What is particular to this one.

    Example:
        >>> raise Problem("Maps of the wrong shape", f"{found} instead of {wanted}")
    """

    def __init__(self, kind: str, detail: str = "") -> None:
        super().__init__(f"{kind}: {detail}" if detail else kind)
        self.kind = kind
        self.detail = detail


class OverLimit(RoadboardError):
    """The input is past a stated limit. Reading stops at once."""
