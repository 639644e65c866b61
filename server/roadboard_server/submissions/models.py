import enum
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import JSON, BigInteger, ForeignKey, Index, and_, or_
from sqlalchemy.orm import Mapped, mapped_column, relationship

from roadboard.submission.visibility import Visibility
from roadboard_server.accounts.models import User
from roadboard_server.challenges.models import Split, TruthVersion
from roadboard_server.challenges.schedule import lateness
from roadboard_server.database import Base
from roadboard_server.jobs.models import Job
from roadboard_server.teams.models import Team
from roadboard_server.times import utc_now


class Outcome(enum.StrEnum):
    SCORED = "scored"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Interruption(enum.StrEnum):
    """Why a file that may be valid has no scores. Organizers can try it again."""

    SERVER_ERROR = "server error"
    TIMED_OUT = "timed out"
    STOPPED = "stopped"


class Arrival(Base):
    """Numbers what arrives. Times cannot give the order, since a clock may step back."""

    __tablename__ = "arrivals"

    id: Mapped[int] = mapped_column(primary_key=True)


class Submission(Base):
    """A file and its metadata."""

    __tablename__ = "submissions"
    __table_args__ = (Index(None, "team_id", "split_id", "arrival"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    """Random, so that ids tell nothing of private entries."""
    split_id: Mapped[int] = mapped_column(ForeignKey(Split.id), index=True)
    team_id: Mapped[int | None] = mapped_column(ForeignKey(Team.id), index=True)
    """None for a baseline."""
    user_id: Mapped[int | None] = mapped_column(ForeignKey(User.id))
    submitted_at: Mapped[datetime]
    """When its last byte came."""
    arrival: Mapped[int]
    """Higher for a later one."""
    declared_at: Mapped[datetime | None]
    """When its SHA-256 was declared, which decides whether it is in time during a grace period."""
    method: Mapped[str | None]
    """From the request, or else from the file once it is read."""
    visibility: Mapped[Visibility]
    description: Mapped[str | None]
    link: Mapped[str | None]
    """Where these two are None, the file's own count."""
    report_link: Mapped[str | None]
    code_link: Mapped[str | None]
    is_verified: Mapped[bool] = mapped_column(default=False)
    """An organizer has checked it, with the report and the code that it links to now."""
    uses_video: Mapped[bool | None]
    uses_outlier_exposure: Mapped[bool | None]
    uses_extra_data: Mapped[bool | None]
    resize: Mapped[bool] = mapped_column(default=False)
    """As declared with the upload. Every reading of the file is told."""
    info: Mapped[dict[str, Any] | None]
    """The file's SubmissionInfo."""
    baseline: Mapped[dict[str, Any] | None]
    """The Provenance of a reference model's file."""
    blob_key: Mapped[str | None]
    """None once the file is deleted."""
    size: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str]
    outcome: Mapped[Outcome | None]
    """None while its first scoring is queued or running."""
    error: Mapped[str | None]
    """For its team to read. Code goes by `interruption`."""
    interruption: Mapped[Interruption | None]
    withdrawn_at: Mapped[datetime | None]
    disqualified_for: Mapped[str | None]
    is_chosen: Mapped[bool] = mapped_column(default=False)
    """It has a FinalChoice that has not ended."""
    is_checked: Mapped[bool] = mapped_column(default=False)
    """It was found valid, so hidden labels may be read for it. Its team can no longer free the slot."""

    split: Mapped[Split] = relationship()
    team: Mapped[Team | None] = relationship()

    @property
    def is_offered(self) -> bool:
        return self.withdrawn_at is None and self.visibility is not Visibility.PRIVATE

    @property
    def has_file_for_team(self) -> bool:
        """An old file may be kept for the sake of its private scores, which its team must not notice."""
        days = self.split.settings.keep_files_days if self.split.has_private_part and self.outcome else None
        return bool(self.blob_key) and not (days and self.submitted_at < utc_now() - timedelta(days=days))

    @property
    def missing_links(self) -> list[str]:
        """Of those that its split requires of finalists, in words."""
        settings = self.split.settings
        lacks = {
            "a link to a report": settings.require_report and not self.report_link,
            "a link to its code": settings.require_code and not self.code_link,
        }
        return [name for name, is_lacking in lacks.items() if is_lacking and self.team_id]

    @property
    def disqualification(self) -> str | None:
        return self.disqualified_for or (self.team.disqualified_for if self.team else None)

    @property
    def late_for(self) -> str | None:
        """Set where the organizers have since moved the closing to before it. No date binds a baseline."""
        return lateness(self.split, self.submitted_at, self.declared_at) if self.team_id else None

    @property
    def is_barred(self) -> bool:
        """It does not count, whatever its team wants."""
        return bool(self.disqualification or self.late_for)


IS_LIVE = or_(Submission.outcome.is_(None), Submission.outcome == Outcome.SCORED)
"""Waiting or scored."""
IS_OFFERED = and_(Submission.withdrawn_at.is_(None), Submission.visibility != Visibility.PRIVATE)
"""Its team wants it on the board."""


class Evaluation(Base):
    """One scoring of a submission. The scores are None until its job is done."""

    __tablename__ = "evaluations"

    id: Mapped[int] = mapped_column(primary_key=True)
    submission_id: Mapped[str] = mapped_column(ForeignKey(Submission.id), index=True)
    job_id: Mapped[int] = mapped_column(ForeignKey(Job.id), unique=True)
    is_current: Mapped[bool]
    """One of each submission's is. If the submission is live, it is for the split's truth."""
    file_sha256: Mapped[str]
    truth_id: Mapped[int] = mapped_column(ForeignKey(TruthVersion.id))
    metric_revision: Mapped[int]
    scorer_version: Mapped[str | None]
    unfit_for: Mapped[str | None]
    """Why a rescoring gave no scores."""
    is_given_up: Mapped[bool] = mapped_column(default=False)
    """A rescoring went on without it after a server error."""
    metrics: Mapped[dict[str, Any] | None]
    intervals: Mapped[dict[str, Any] | None]
    interval_note: Mapped[str | None]
    """None, with scores, while it waits for an `IntervalUpdate`."""
    sequence_count: Mapped[int | None]
    classes: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    sequences: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    details: Mapped[dict[str, Any] | None] = mapped_column(deferred=True)
    counts: Mapped[dict[str, Any] | None]
    ignored_frames: Mapped[int | None]
    resize: Mapped[bool] = mapped_column(default=False)
    """As declared with the upload or in the file."""
    warnings: Mapped[list[str] | None]
    statistics_key: Mapped[str | None]
    statistics_version: Mapped[int | None]
    public_id: Mapped[int | None] = mapped_column(ForeignKey("evaluations.id"), index=True, unique=True)
    """Set if it is of a private part: the same file's evaluation on the public part. It is never current."""

    submission: Mapped[Submission] = relationship()
    job: Mapped[Job] = relationship()
    truth: Mapped[TruthVersion] = relationship()
    deviations: Mapped[list["MetricDeviations"]] = relationship()
    """Empty with too few sequences."""


class MetricDeviations(Base):
    """How far one of an evaluation's metrics moves without each group of sequences."""

    __tablename__ = "deviations"

    evaluation_id: Mapped[int] = mapped_column(ForeignKey(Evaluation.id), primary_key=True)
    metric: Mapped[str] = mapped_column(primary_key=True)
    changes: Mapped[bytes]
    """Little-endian float64."""


class IntervalUpdate(Base):
    """An evaluation whose intervals a migration has removed, and the job that computes new ones."""

    __tablename__ = "interval_updates"

    evaluation_id: Mapped[int] = mapped_column(ForeignKey(Evaluation.id), primary_key=True)
    job_id: Mapped[int | None] = mapped_column(ForeignKey(Job.id), unique=True)
    """None until a sweeper queues it."""

    job: Mapped[Job | None] = relationship()


class StoredGallery(Base):
    """An evaluation's pictures, which a job of their own draws once no scoring waits."""

    __tablename__ = "galleries"

    evaluation_id: Mapped[int] = mapped_column(ForeignKey(Evaluation.id), primary_key=True)
    job_id: Mapped[int] = mapped_column(ForeignKey(Job.id), unique=True)
    exhibits: Mapped[list[dict[str, Any]] | None] = mapped_column(JSON(none_as_null=True))
    blob_key: Mapped[str | None]
    """Of a zip of the pictures."""

    evaluation: Mapped[Evaluation] = relationship()
    job: Mapped[Job] = relationship()


class BaselineRun(Base):
    """A reference model on its way to a submission."""

    __tablename__ = "baseline_runs"

    job_id: Mapped[int] = mapped_column(ForeignKey(Job.id), primary_key=True)
    split_id: Mapped[int] = mapped_column(ForeignKey(Split.id), index=True)
    settings: Mapped[dict[str, Any]]
    """Its RunSettings."""
    method: Mapped[str | None]
    arrival: Mapped[int]
    """Of two runs under one name, the board shows the one that was started later."""
    refusal: Mapped[str | None]
    """Why the model would not run, such as for want of weights."""
    submission_id: Mapped[str | None] = mapped_column(ForeignKey(Submission.id))

    job: Mapped[Job] = relationship()
    split: Mapped[Split] = relationship()
    submission: Mapped[Submission | None] = relationship()


class Listing(Base):
    """All that the public was told of a submission during a span of time. It changes only when it ends."""

    __tablename__ = "listings"
    __table_args__ = tuple(Index(None, "split_id", column) for column in ("since", "until", "board_version"))

    id: Mapped[int] = mapped_column(primary_key=True)
    split_id: Mapped[int] = mapped_column(ForeignKey(Split.id))
    submission_id: Mapped[str] = mapped_column(ForeignKey(Submission.id), index=True)
    since: Mapped[datetime]
    until: Mapped[datetime | None]
    board_version: Mapped[int]
    """Its split's, when it began or ended. A server reads only the listings that are newer than its own."""
    evaluation_id: Mapped[int] = mapped_column(ForeignKey(Evaluation.id))
    method: Mapped[str]
    team_name: Mapped[str | None]
    about: Mapped[dict[str, Any] | None]
    """These two are None for an anonymous entry."""
    is_verified: Mapped[bool] = mapped_column(default=False)

    evaluation: Mapped[Evaluation] = relationship()
