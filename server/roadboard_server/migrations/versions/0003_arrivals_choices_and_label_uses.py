"""Ids that are never reused, the order of arrival, final choices over time, and the history of labels."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from alembic import op

from roadboard.plain_text import without_controls
from roadboard_server.text import without_email_addresses

revision = "0003"
down_revision = "0002"

_TIME = sa.DateTime(timezone=True)
_NUMBERED = """audit_events challenges charges evaluations extra_slots jobs letters listings rate_events
    secret_keys splits teams tokens truth_versions users"""
_DELETED_TOKENS = 1_000_000
"""More than a site has had. An open page may still name one whose id is above all that are left."""


def upgrade() -> None:
    _add_columns()
    _add_tables()
    tables = sa.MetaData()
    tables.reflect(op.get_bind())
    _number_arrivals(tables.tables)
    _apply_closings(tables.tables)
    _recall_withholdings(tables.tables)
    _recall_label_uses(tables.tables)
    _clean_listings(tables.tables["listings"])
    op.execute(
        "INSERT INTO final_choices (submission_id, since) SELECT id, submitted_at FROM submissions "
        "WHERE is_chosen"
    )
    for name in ("submissions", "baseline_runs"):
        with op.batch_alter_table(name) as table:
            table.alter_column("arrival", nullable=False)
            if name == "submissions":
                table.drop_column("is_candidate")
    if op.get_bind().dialect.name == "sqlite":
        _stop_reusing_ids()


def _add_columns() -> None:
    op.add_column("truth_versions", sa.Column("fingerprints", sa.LargeBinary()))
    op.add_column("splits", sa.Column("frozen_view", sa.JSON()))
    op.add_column("evaluations", sa.Column("warnings", sa.JSON(none_as_null=True)))
    for name in ("submissions", "baseline_runs", "uploads"):
        op.add_column(name, sa.Column("arrival", sa.Integer()))
    op.add_column("submissions", sa.Column("declared_at", _TIME))
    op.add_column(
        "submissions", sa.Column("is_checked", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    with op.batch_alter_table("uploads") as table:
        table.add_column(sa.Column("repeat_of", sa.Text()))
        table.create_foreign_key(op.f("fk_uploads_repeat_of"), "submissions", ["repeat_of"], ["id"])


def _add_tables() -> None:
    def column(name: str, kind: Any, *rest: Any, nullable: bool = False, **options: Any) -> sa.Column[Any]:
        return sa.Column(name, kind, *rest, nullable=nullable, **options)

    def create(name: str, *columns: sa.Column[Any]) -> None:
        op.create_table(name, column("id", sa.Integer, primary_key=True), *columns, sqlite_autoincrement=True)

    create("arrivals")
    create(
        "final_choices",
        column("submission_id", sa.Text, sa.ForeignKey("submissions.id"), index=True),
        column("since", _TIME),
        column("until", _TIME, nullable=True),
    )
    create(
        "withholdings",
        column("submission_id", sa.Text, sa.ForeignKey("submissions.id"), index=True),
        column("since", _TIME, nullable=True),
        column("until", _TIME, nullable=True),
    )
    create(
        "label_uses",
        column("truth_id", sa.Integer, sa.ForeignKey("truth_versions.id")),
        column("challenge_id", sa.Integer, sa.ForeignKey("challenges.id")),
        column("split_name", sa.Text),
        *(column(name, sa.Boolean) for name in ("is_public", "is_current", "is_provisional")),
    )
    op.create_table(
        "reservations",
        column("id", sa.Text, primary_key=True),
        column("split_id", sa.Integer, sa.ForeignKey("splits.id", ondelete="CASCADE")),
        column("team_id", sa.Integer, sa.ForeignKey("teams.id"), index=True),
        column("size", sa.BigInteger),
        column("expires_at", _TIME),
    )


def _number_arrivals(tables: Any) -> None:
    """In the order of their times, by which the boards went so far."""
    bind, runs, jobs = op.get_bind(), tables["baseline_runs"], tables["jobs"]
    submissions, uploads = tables["submissions"], tables["uploads"]
    sources = {
        submissions.c.id: sa.select(submissions.c.submitted_at, submissions.c.id),
        uploads.c.id: sa.select(uploads.c.completed_at, uploads.c.id).where(
            uploads.c.completed_at.is_not(None)
        ),
        runs.c.job_id: sa.select(jobs.c.created_at, jobs.c.id).join(runs, runs.c.job_id == jobs.c.id),
    }
    found = [(time, id_, key) for key, query in sources.items() for time, id_ in bind.execute(query)]
    for _, id_, key in sorted(found, key=lambda each: (each[0], str(each[1]))):
        number = bind.scalar(tables["arrivals"].insert().returning(tables["arrivals"].c.id))
        bind.execute(key.table.update().where(key == id_).values(arrival=number))


def _apply_closings(tables: Any) -> None:
    """What was accepted in a grace period had been declared by closing. What came after that is late."""
    submissions, listings = tables["submissions"], tables["listings"]
    for split in op.get_bind().execute(tables["splits"].select()).all():
        if split.settings["closes_at"]:
            closing = datetime.fromisoformat(split.settings["closes_at"]).astimezone(UTC)
            end = closing + timedelta(minutes=split.settings["grace_minutes"])
            in_grace = (submissions.c.split_id == split.id, submissions.c.submitted_at.between(closing, end))
            op.get_bind().execute(submissions.update().where(*in_grace).values(declared_at=closing))
            late = sa.select(submissions.c.id).where(
                submissions.c.submitted_at > end, submissions.c.team_id.is_not(None)
            )
            is_listed = (
                listings.c.split_id == split.id,
                listings.c.until.is_(None),
                listings.c.submission_id.in_(late),
            )
            if split.finalized_at is None:
                op.get_bind().execute(listings.update().where(*is_listed).values(until=datetime.now(UTC)))


def _recall_withholdings(tables: Any) -> None:
    """A candidate was offered at closing, or is now if the split is open. Changes since came after it."""
    now, spans = datetime.now(UTC), []
    for row in op.get_bind().execute(tables["submissions"].select()).all():
        is_offered = row.withdrawn_at is None and row.visibility != "private"
        if row.team_id and not (row.is_candidate and is_offered):
            since, until = now if row.is_candidate else None, now if is_offered else None
            spans.append({"submission_id": row.id, "since": since, "until": until})
    op.bulk_insert(tables["withholdings"], spans)


def _recall_label_uses(tables: Any) -> None:
    """The audit log has every truth that a split was given, and every change of its `labels`."""
    bind, events = op.get_bind(), tables["audit_events"]
    truth_ids = {truth.hash: truth.id for truth in bind.execute(tables["truth_versions"].select())}
    uses: dict[tuple[int, str, int, bool], tuple[bool, bool]] = {}
    held: dict[tuple[int, str], tuple[set[int], bool, bool]] = {}
    edited = set()
    actions = ("added a split", "replaced the truth", "edited a split")
    for event in bind.execute(
        events.select().where(events.c.action.in_(actions)).order_by(events.c.id)
    ).all():
        name, _, words = event.detail.partition(": ")
        split = (event.challenge_id, name)
        if event.action == "added a split":
            held[split] = set(), False, "closed: False → True" in words
        elif event.action == "edited a split":
            edited.add(split)
        truths, is_public, is_unopened = held.get(split, (set(), False, False))
        named = {truth_ids[each] for each in re.findall("[0-9a-f]{64}", words) if each in truth_ids}
        if change := re.search(r"\blabels: \w+ → (\w+)", words):
            is_public = change[1] == "public"
        if is_public and is_unopened:  # It was hidden only because an uploaded split starts so.
            uses = {use: state for use, state in uses.items() if use[:2] != split or use[3]}
        held[split] = named or truths, is_public, is_unopened and "closed: True → False" not in words
        uses |= {(*split, truth, is_public): (False, False) for truth in named or truths}
    for row in bind.execute(tables["splits"].select()).all():
        split, is_public = (row.challenge_id, row.name), row.settings["labels"] == "public"
        is_provisional = row.file_keys is None and split not in edited and not is_public
        for truth in filter(None, (row.truth_id, row.next_truth_id)):
            uses[*split, truth, is_public] = True, is_provisional
    columns = ("challenge_id", "split_name", "truth_id", "is_public", "is_current", "is_provisional")
    rows = [dict(zip(columns, (*use, *state), strict=True)) for use, state in uses.items()]
    op.bulk_insert(tables["label_uses"], rows)


def _clean_listings(listings: sa.Table) -> None:
    """Their authors and descriptions came from files, control characters and all."""

    def cleaned(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(cleaned, value))
        return without_email_addresses(without_controls(value)) if isinstance(value, str) else value

    for id_, about in op.get_bind().execute(sa.select(listings.c.id, listings.c.about)).all():
        if about and (clean := {key: cleaned(value) for key, value in about.items()}) != about:
            op.get_bind().execute(listings.update().where(listings.c.id == id_).values(about=clean))


def _stop_reusing_ids() -> None:
    for name in _NUMBERED.split():
        with op.batch_alter_table(name, recreate="always", table_kwargs={"sqlite_autoincrement": True}):
            pass
    op.execute(f"UPDATE sqlite_sequence SET seq = seq + {_DELETED_TOKENS} WHERE name = 'tokens' AND seq > 0")
