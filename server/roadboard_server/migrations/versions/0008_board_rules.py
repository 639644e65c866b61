"""Keeps how each leaderboard was ranked over time. What is set today counts for all earlier time."""

from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

from roadboard_server.database import UtcDateTime

revision = "0008"
down_revision = "0007"

_EVER = datetime(2000, 1, 1, tzinfo=UTC)


def upgrade() -> None:
    rules = op.create_table(
        "board_rules",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("challenge_id", sa.Integer(), sa.ForeignKey("challenges.id"), nullable=False, index=True),
        sa.Column("split_id", sa.Integer(), sa.ForeignKey("splits.id", ondelete="CASCADE")),
        sa.Column("since", UtcDateTime(), nullable=False),
        sa.Column("rule", sa.JSON(none_as_null=True)),
        sqlite_autoincrement=True,
    )
    connection = op.get_bind()

    def add(challenge_id: int, split_id: int | None, since: datetime, rule: dict[str, Any] | None) -> None:
        place = {"challenge_id": challenge_id, "split_id": split_id}
        connection.execute(rules.insert().values(**place, since=since, rule=rule))

    splits = sa.text(
        "SELECT id, challenge_id, settings, frozen_at, frozen_view FROM splits ORDER BY frozen_at"
    )
    held: dict[int, tuple[datetime, dict[str, Any]]] = {}
    for split in connection.execute(
        splits.columns(settings=sa.JSON, frozen_at=UtcDateTime, frozen_view=sa.JSON)
    ).all():
        since, view = _EVER, split.frozen_view
        if view:
            add(split.challenge_id, split.id, since, _split_rule(view, split.frozen_at))
            since = split.frozen_at + timedelta(microseconds=1)
            if view["combined"]:
                held.setdefault(split.challenge_id, (since, view["combined"]))
        add(split.challenge_id, split.id, since, _split_rule(split.settings, split.frozen_at))
    challenges = sa.text("SELECT id, settings FROM challenges").columns(settings=sa.JSON)
    for challenge_id, settings in connection.execute(challenges).all():
        since, earlier = held.get(challenge_id, (_EVER, None))
        if earlier:
            add(challenge_id, None, _EVER, earlier)
        add(challenge_id, None, since, settings.get("combined"))


def _split_rule(settings: dict[str, Any], frozen_at: datetime | None) -> dict[str, Any]:
    return {
        "rank_by": settings.get("rank_by"),
        "weights": settings.get("weights"),
        "list_by": settings.get("list_by", "latest"),
        "frozen_at": frozen_at and frozen_at.isoformat().replace("+00:00", "Z"),
    }
