"""What a board ranks by: the track's own choice, another metric, or the organizer's weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from roadboard.metrics.metric import Metric
from roadboard.metrics.weighting import weighted_metrics, weighted_score
from roadboard.tracks.base import Track
from roadboard.tracks.result import Scores
from roadboard_server.challenges.config import ReportedConfig
from roadboard_server.faults import InvalidField

WEIGHTED = "weighted"


@dataclass(frozen=True)
class Ranking:
    track: Track
    rank_by: str | None = None
    weights: Mapping[str, float] | None = None
    undefined: tuple[str, ...] = ()
    """The metrics that the split's truth never gives. They have no column."""

    @property
    def defined(self) -> list[Metric]:
        return [metric for metric in self.track.metrics if metric.name not in self.undefined]

    def metric_named(self, name: str) -> Metric:
        """A track's package may have been removed, or have dropped the metric, since it was chosen."""
        known = (metric for metric in self.track.metrics if metric.name == name)
        return next(known, None) or Metric(name, name, "This site's tracks no longer have this metric.")

    def validate(self, where: str) -> None:
        names = [metric.name for metric in self.defined]
        groups = dict.fromkeys(metric.group for metric in self.defined if metric.group)
        if self.rank_by is not None and self.weights:
            raise InvalidField(f"{where}.rank_by", "give `rank_by` or `weights`, not both")
        require_known(f"{where}.rank_by", [] if self.rank_by is None else [self.rank_by], names)
        require_known(f"{where}.weights", list(self.weights or ()), [*groups, *names])
        weighed = weighted_metrics(self.track.metrics, self.weights or ())
        kinds = {
            (metric.unit, metric.scale, metric.higher_is_better, metric.is_fraction) for metric in weighed
        }
        if len(kinds) > 1 and not all(metric.is_fraction for metric in weighed):
            raise InvalidField(
                f"{where}.weights",
                f"a mean of {', '.join(metric.heading for metric in weighed)} has no "
                "meaning. Weigh only fractions, or only metrics with the same unit and direction",
            )

    def validate_reported(self, where: str, table: ReportedConfig) -> None:
        metrics = {metric.name: metric for metric in self.track.metrics}
        require_known(f"{where}.columns", table.columns, list(metrics))
        for row in table.rows:
            for metric, figure in zip(map(metrics.__getitem__, table.columns), row.figures, strict=True):
                if row.percent is not None and metric.unit != "%":
                    raise InvalidField(
                        f"{where}.rows", f"{metric.heading} is no percentage. Give `values`, not `percent`"
                    )
                if metric.clip(figure / metric.scale) != figure / metric.scale:
                    raise InvalidField(
                        f"{where}.rows", f'{figure:g} of "{row.method}" is no possible {metric.heading}'
                    )

    @property
    def metric(self) -> Metric:
        by_name = {metric.name: metric for metric in self.track.metrics}
        if not self.weights:
            return self.metric_named(self.rank_by or self.track.metrics[0].name)
        terms = ", ".join(
            f"{by_name[name].label if name in by_name else f'the {name} metrics'} by {weight:g}"
            for name, weight in self.weights.items()
        )
        explanation = f"The organizers' mean, weighing {terms}."
        weighed = weighted_metrics(self.track.metrics, self.weights)
        if all(metric.is_fraction for metric in weighed):
            return Metric.fraction(
                WEIGHTED, "Weighted", f"{explanation} Where lower is better, 1 - score counts."
            )
        # They share their unit and direction, and so does their mean.
        shared = replace(weighed[0], group=None, is_part=False, lowest=None, highest=None)
        return replace(shared, name=WEIGHTED, label="Weighted", explanation=explanation)

    @property
    def columns(self) -> list[Metric]:
        """The ranking metric first."""
        return [self.metric, *(metric for metric in self.defined if metric != self.metric)]

    def scores(self, metrics: Scores) -> Scores:
        """A value for each column. The scorer's own numbers stay as they are."""
        # An entry may have been scored before its track gained a metric.
        names = filter(None, [self.rank_by, *(each.name for each in self.track.metrics)])
        scores = metrics | {name: None for name in names if name not in metrics}
        if self.weights:
            return {WEIGHTED: weighted_score(self.track.metrics, scores, self.weights), **scores}
        return scores

    def ranks(self, entries: Sequence[Scores]) -> list[tuple[int, int | None]]:
        """Each entry's index and rank, best first. Ties keep their order, and a null has no rank."""
        metric = self.metric
        sign = -1 if metric.higher_is_better else 1
        values = [scores.get(metric.name) for scores in entries]
        order = sorted(range(len(values)), key=lambda n: (values[n] is None, sign * (values[n] or 0)))
        first_places: dict[float | None, int | None] = {None: None}
        return [(n, first_places.setdefault(values[n], place)) for place, n in enumerate(order, start=1)]


def require_known(where: str, given: Sequence[str], known: Sequence[str]) -> None:
    for name in given:
        if name not in known:
            raise InvalidField(where, f'there is no "{name}". Choose from: {", ".join(known)}')
