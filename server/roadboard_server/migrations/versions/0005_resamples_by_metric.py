"""Stores each metric's resamples under its name, and no longer by its position among the track's."""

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
