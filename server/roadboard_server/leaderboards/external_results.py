"""Figures that a challenge file quotes from elsewhere."""

from dataclasses import dataclass
from decimal import Decimal

from roadboard.metrics.metric import Metric
from roadboard_server.challenges.config import ReportedConfig
from roadboard_server.challenges.models import Split
from roadboard_server.challenges.ranking import Ranking


@dataclass(frozen=True)
class ReportedEntry:
    method: str
    metrics: dict[str, float]
    note: str


@dataclass(frozen=True)
class ReportedTable:
    source: str
    link: str | None
    note: str
    columns: list[Metric]
    other_protocol: list[str]
    """The metrics that the source computes in another way than this site."""
    decimals: int
    """Of the source's figures, so that a page shows no more than it did."""
    entries: list[ReportedEntry]


def reported_tables(split: Split) -> list[ReportedTable]:
    return [_table(config, split.ranking) for config in split.settings.reported]


def _table(config: ReportedConfig, ranking: Ranking) -> ReportedTable:
    metrics = {name: ranking.metric_named(name) for name in config.columns}
    figures = [[Decimal(str(figure)) for figure in row.figures] for row in config.rows]
    return ReportedTable(
        source=config.source,
        link=config.link,
        note=config.note,
        columns=list(metrics.values()),
        other_protocol=config.other_protocol,
        decimals=max(0, *(-int(figure.as_tuple().exponent) for row in figures for figure in row)),
        entries=[
            ReportedEntry(
                row.method,
                {
                    name: float(n / Decimal(str(metrics[name].scale)))
                    for name, n in zip(config.columns, own, strict=True)
                },
                row.note,
            )
            for row, own in zip(config.rows, figures, strict=True)
        ],
    )
