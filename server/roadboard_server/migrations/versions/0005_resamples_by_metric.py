"""Stores resamples by their metric's name, not its position, and failures by kind, not by wording."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_ROW_BYTES = 4 * 1000
_METRICS = {
    "panoptic": "wstq waq miou",
    "obstacle": "overall auroc auprc fpr95 siou ppv f1 vc_star vc_obstacle vc_background",
}


def upgrade() -> None:
    _name_failures()
    _name_resamples()


def _name_failures() -> None:
    op.add_column("submissions", sa.Column("interruption", sa.String(32), nullable=True))
    op.add_column(
        "evaluations", sa.Column("is_given_up", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.execute(
        "UPDATE submissions SET interruption = 'server error' WHERE error LIKE 'Scoring failed on our side.%'"
    )
    op.execute("UPDATE evaluations SET is_given_up = true WHERE unfit_for LIKE 'It could not be scored %'")


def _name_resamples() -> None:
    op.create_table(
        "resamples",
        sa.Column("evaluation_id", sa.Integer(), sa.ForeignKey("evaluations.id"), primary_key=True),
        sa.Column("metric", sa.Text(), primary_key=True),
        sa.Column("scores", sa.LargeBinary(), nullable=False),
    )
    copy = sa.text(
        """INSERT INTO resamples (evaluation_id, metric, scores)
        SELECT evaluations.id, :metric, substr(evaluations.resamples, :start, :length)
        FROM evaluations JOIN truth_versions ON truth_versions.id = evaluations.truth_id
        WHERE track_name = :track AND evaluations.resamples IS NOT NULL"""
    )
    for track, names in _METRICS.items():
        for position, name in enumerate(names.split()):
            op.execute(
                copy.bindparams(track=track, metric=name, start=position * _ROW_BYTES + 1, length=_ROW_BYTES)
            )
    with op.batch_alter_table("evaluations", table_kwargs={"sqlite_autoincrement": True}) as table:
        table.drop_column("resamples")
