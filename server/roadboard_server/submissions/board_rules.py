"""How each leaderboard was ranked over time, so that a dated link keeps its day's ranks."""

from datetime import datetime
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel
from sqlalchemy.orm import Mapped, Session, mapped_column

from roadboard_server.challenges.config import CombinedConfig, ListBy
from roadboard_server.challenges.models import Challenge, Split
from roadboard_server.database import Base


class SplitRule(BaseModel):
    rank_by: str | None
    weights: dict[str, float] | None
    list_by: ListBy
    frozen_at: datetime | None


class BoardRule(Base):
    """It holds until the next one of its leaderboard."""

    __tablename__ = "board_rules"

    id: Mapped[int] = mapped_column(primary_key=True)
    challenge_id: Mapped[int] = mapped_column(sa.ForeignKey(Challenge.id), index=True)
    split_id: Mapped[int | None] = mapped_column(sa.ForeignKey(Split.id, ondelete="CASCADE"))
    """None for the combined leaderboard."""
    since: Mapped[datetime]
    rule: Mapped[dict[str, Any] | None]
    """A SplitRule or a CombinedConfig. None while the challenge has no combined leaderboard."""


def record_split_rule(session: Session, split: Split, now: datetime) -> bool:
    """Returns whether it is a change."""
    settings = split.settings
    rule = SplitRule(**settings.ranking_config(), list_by=settings.list_by, frozen_at=split.frozen_at)
    return _record(session, split.challenge_id, split.id, rule, now)


def record_combined_rule(session: Session, challenge: Challenge, now: datetime) -> None:
    _record(session, challenge.id, None, challenge.settings.combined, now)


def split_rule_at(session: Session, split: Split, moment: datetime) -> SplitRule | None:
    row = _in_force(session, split.challenge_id, split.id, moment)
    return SplitRule.model_validate(row.rule) if row else None


def freeze_at(session: Session, split: Split, moment: datetime) -> datetime | None:
    """The start of the freeze that the leaderboard was under, if any."""
    rule = split_rule_at(session, split, moment)
    starts = filter(None, (split.frozen_at, rule.frozen_at if rule else None))
    return min((start for start in starts if start <= moment), default=None)


def combined_rule_at(session: Session, challenge: Challenge, moment: datetime) -> CombinedConfig | None:
    """What `Challenge.combined` was."""

    def as_set(at: datetime) -> CombinedConfig | None:
        row = _in_force(session, challenge.id, None, at)
        return CombinedConfig.model_validate(row.rule) if row and row.rule else None

    freezes = [(at, split.name) for split in challenge.splits if (at := freeze_at(session, split, moment))]
    held = (config for at, name in sorted(freezes) if (config := as_set(at)) and name in config.splits)
    return next(held, None) or as_set(moment)


def rule_changed_at(
    session: Session, challenge_id: int, split_id: int | None, moment: datetime | None
) -> datetime | None:
    row = _in_force(session, challenge_id, split_id, moment)
    return row.since if row else None


def _in_force(
    session: Session, challenge_id: int, split_id: int | None, moment: datetime | None
) -> BoardRule | None:
    has_begun = BoardRule.since <= moment if moment else sa.true()
    rules = sa.select(BoardRule).where(BoardRule.challenge_id == challenge_id, BoardRule.split_id == split_id)
    return session.scalar(rules.where(has_begun).order_by(BoardRule.id.desc()).limit(1))


def _record(
    session: Session, challenge_id: int, split_id: int | None, rule: BaseModel | None, now: datetime
) -> bool:
    last = _in_force(session, challenge_id, split_id, None)
    values = rule.model_dump(mode="json") if rule else None
    if values == (last.rule if last else None):
        return False
    session.add(BoardRule(challenge_id=challenge_id, split_id=split_id, since=now, rule=values))
    return True
