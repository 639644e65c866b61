import enum
from datetime import datetime
from typing import Any

from sqlalchemy import ForeignKey, SQLColumnExpression, UniqueConstraint
from sqlalchemy.ext.hybrid import hybrid_property
from sqlalchemy.orm import Mapped, mapped_column, relationship

from roadboard.tracks.base import Track
from roadboard_server.challenges.config import (
    ChallengeSettings,
    CombinedConfig,
    FrozenView,
    ListBy,
    PrivatePart,
    SplitSettings,
)
from roadboard_server.challenges.missing_tracks import track_or_stand_in
from roadboard_server.challenges.ranking import Ranking
from roadboard_server.database import Base, ModelJson, depend_on
from roadboard_server.times import utc_now


class TruthVersion(Base):
    """Never changed. The labels are in the blob store."""

    __tablename__ = "truth_versions"

    id: Mapped[int] = mapped_column(primary_key=True)
    hash: Mapped[str] = mapped_column(unique=True)
    track_name: Mapped[str]
    frame_count: Mapped[int]
    facts: Mapped[dict[str, Any]]
    """In words: its size and protocol, which are public, and its `summary`, as secret as the labels."""
    fingerprints: Mapped[bytes | None] = mapped_column(deferred=True)
    """Of its frames' labels. None until `add_fingerprints` has come to an older one."""
    created_at: Mapped[datetime] = mapped_column(default=utc_now)

    @property
    def blob_folder(self) -> str:
        return f"truth/{self.hash}"

    @property
    def unit(self) -> str:
        """What is scored apart."""
        return str(self.facts.get("unit", "sequence"))

    @property
    def undefined_metrics(self) -> list[str]:
        """Those that it never gives, such as the video metrics of stills."""
        return list(self.facts.get("undefined_metrics", ()))


class ChallengeState(enum.StrEnum):
    DRAFT = "draft"
    """For all but its organizers, it does not exist."""
    PUBLISHED = "published"
    ARCHIVED = "archived"
    """It can be read, but not changed."""


class Challenge(Base):
    __tablename__ = "challenges"

    id: Mapped[int] = mapped_column(primary_key=True)
    slug: Mapped[str] = mapped_column(unique=True)
    state: Mapped[ChallengeState] = mapped_column(default=ChallengeState.PUBLISHED)
    settings: Mapped[ChallengeSettings] = mapped_column(ModelJson(ChallengeSettings))
    file_keys: Mapped[list[str] | None]
    """The settings that its file last gave; None if it has no file."""
    rules_version: Mapped[int] = mapped_column(default=1)
    required_rules_version: Mapped[int] = mapped_column(default=1)
    """Those after it were minor edits."""
    registration_digest: Mapped[str | None] = mapped_column(unique=True)
    created_at: Mapped[datetime] = mapped_column(default=utc_now)

    splits: Mapped[list["Split"]] = relationship(
        back_populates="challenge", order_by="Split.position", cascade="all, delete-orphan"
    )

    @property
    def title(self) -> str:
        return self.settings.title

    @property
    def is_draft(self) -> bool:
        return self.state is ChallengeState.DRAFT

    @property
    def is_archived(self) -> bool:
        return self.state is ChallengeState.ARCHIVED

    @property
    def combined(self) -> CombinedConfig | None:
        """As the public sees it: during a freeze, as it was when the first of its splits froze."""
        held = [
            (split.frozen_at, view.combined)
            for split in self.splits
            if split.frozen_at and (view := split.frozen_view) and view.combined
            if split.name in view.combined.splits
        ]
        return min(held, key=lambda each: each[0])[1] if held else self.settings.combined


class RulesText(Base):
    __tablename__ = "rules_texts"

    challenge_id: Mapped[int] = mapped_column(ForeignKey(Challenge.id), primary_key=True)
    version: Mapped[int] = mapped_column(primary_key=True)
    text: Mapped[str]
    created_at: Mapped[datetime] = mapped_column(default=utc_now)


class AuditEvent(Base):
    __tablename__ = "audit_events"

    id: Mapped[int] = mapped_column(primary_key=True)
    challenge_id: Mapped[int | None] = mapped_column(ForeignKey(Challenge.id), index=True)
    at: Mapped[datetime] = mapped_column(default=utc_now)
    actor: Mapped[str]
    action: Mapped[str]
    detail: Mapped[str]


class Split(Base):
    __tablename__ = "splits"
    __table_args__ = (UniqueConstraint("challenge_id", "name"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    challenge_id: Mapped[int] = mapped_column(ForeignKey(Challenge.id))
    name: Mapped[str]
    position: Mapped[int]
    settings: Mapped[SplitSettings] = mapped_column(ModelJson(SplitSettings))
    file_keys: Mapped[list[str] | None]
    """The settings that the challenge file last gave; None if the split has never been in it."""
    file_truth_hash: Mapped[str | None]
    truth_id: Mapped[int] = mapped_column(ForeignKey(TruthVersion.id))
    images_hash: Mapped[str | None]
    """Of the camera images, which stay when a truth comes without any."""
    metric_revision: Mapped[int]
    next_truth_id: Mapped[int | None] = mapped_column(ForeignKey(TruthVersion.id))
    next_metric_revision: Mapped[int | None]
    """These two are set during a rescoring."""
    _board_version: Mapped[int] = mapped_column("board_version", default=0)
    frozen_at: Mapped[datetime | None]
    """May lie ahead. Revealing the board clears it."""
    frozen_view: Mapped[FrozenView | None] = mapped_column(ModelJson(FrozenView))
    """Taken when a freeze begins or, if it was set ahead, before the first change after that."""
    closed_at: Mapped[datetime | None]
    """When its `closed` setting was turned on. None if it has been on from the start."""
    finalized_at: Mapped[datetime | None]
    final_awards: Mapped[list[str] | None]
    """Of ranks 1, 2 and so on. An empty one is none."""
    has_private_part: Mapped[bool] = mapped_column(default=False)
    """This much is public."""
    private_part: Mapped[PrivatePart | None] = mapped_column(ModelJson(PrivatePart), deferred=True)

    challenge: Mapped[Challenge] = relationship(back_populates="splits", lazy="joined", innerjoin=True)
    truth: Mapped[TruthVersion] = relationship(foreign_keys=truth_id, lazy="joined", innerjoin=True)
    next_truth: Mapped[TruthVersion | None] = relationship(foreign_keys=next_truth_id)

    @hybrid_property
    def board_version(self) -> int:
        """Goes up with every change to its listings or awards. Never shown: it moves during a freeze."""
        depend_on(self.board_key)
        return self._board_version

    @board_version.inplace.setter
    def _set_board_version(self, version: int) -> None:
        self._board_version = version

    @board_version.inplace.expression
    @classmethod
    def _board_version_column(cls) -> SQLColumnExpression[int]:
        return cls._board_version

    @property
    def board_key(self) -> str:
        """Names its `board_version` to the visitor cache, so that a new score outdates no other pages."""
        return f"board {self.id}"

    @property
    def track(self) -> Track:
        """A stand-in if it is not installed. See `require_installed`."""
        return track_or_stand_in(self.truth.track_name)

    @property
    def ranking(self) -> Ranking:
        """As the public sees it: during a freeze, the one from before."""
        if view := self.frozen_view:
            return Ranking(self.track, **view.ranking_config(), undefined=tuple(view.undefined_metrics))
        return self.live_ranking

    @property
    def live_ranking(self) -> Ranking:
        undefined = tuple(self.truth.undefined_metrics)
        return Ranking(self.track, **self.settings.ranking_config(), undefined=undefined)

    @property
    def list_by(self) -> ListBy:
        """As the public sees it."""
        return (self.frozen_view or self.settings).list_by

    @property
    def protocol(self) -> dict[str, str]:
        """As the public sees it."""
        return self.frozen_view.protocol if self.frozen_view else dict(self.truth.facts["protocol"])

    @property
    def is_benchmark(self) -> bool:
        """It takes submissions after its final ranking."""
        return self.finalized_at is not None and self.settings.open_benchmark

    @property
    def is_settled(self) -> bool:
        """Its ranking is final, and it does not go on as a benchmark."""
        return self.finalized_at is not None and not self.settings.open_benchmark

    def is_after_final(self, moment: datetime) -> bool:
        return self.finalized_at is not None and moment >= self.finalized_at

    @property
    def labels_public(self) -> bool:
        return self.settings.labels == "public"

    @property
    def path(self) -> str:
        return f"/challenges/{self.challenge.slug}/{self.name}"


class LabelUse(Base):
    """That a split has, or once had, a truth as hidden or as public labels."""

    __tablename__ = "label_uses"

    id: Mapped[int] = mapped_column(primary_key=True)
    truth_id: Mapped[int] = mapped_column(ForeignKey(TruthVersion.id))
    challenge_id: Mapped[int] = mapped_column(ForeignKey(Challenge.id))
    split_name: Mapped[str]
    """The split may be gone."""
    is_public: Mapped[bool]
    is_current: Mapped[bool]
    is_provisional: Mapped[bool]
    """Hidden only because an uploaded split starts so. Its organizers have not saved its settings yet."""
    lost_scores: Mapped[int] = mapped_column(default=0)
    """How many scores teams had got from it when the split was deleted."""

    truth: Mapped[TruthVersion] = relationship()
    challenge: Mapped[Challenge] = relationship()
