"""What a board ranks by: the track's own choice, another metric, or the organizer's weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from roadboard.metrics.metric import Metric
from roadboard.metrics.weighting import weighted_score
from roadboard.tracks.base import Track
from roadboard.tracks.result import Scores
from roadboard_server.errors import Invalid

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

    def validate(self, where: str) -> None:
        names = [metric.name for metric in self.defined]
        groups = dict.fromkeys(metric.group for metric in self.defined if metric.group)
        if self.rank_by is not None and self.weights:
            raise Invalid(f"{where}: give rank_by or weights, not both.")
        require_known(f"{where}.rank_by", [] if self.rank_by is None else [self.rank_by], names)
        require_known(f"{where}.weights", list(self.weights or ()), [*groups, *names])

    @property
    def metric(self) -> Metric:
        by_name = {metric.name: metric for metric in self.track.metrics}
        if not self.weights:
            return by_name[self.rank_by or self.track.metrics[0].name]
        terms = ", ".join(
            f"{by_name[name].label if name in by_name else f'the {name} metrics'} by {weight:g}"
            for name, weight in self.weights.items()
        )
        explanation = f"The organizers' mean, weighing {terms}. Where lower is better, 1 - score counts."
        return Metric.fraction(WEIGHTED, "Weighted", explanation)

    @property
    def columns(self) -> list[Metric]:
        """The ranking metric first."""
        return [self.metric, *(metric for metric in self.defined if metric != self.metric)]

    def scores(self, metrics: Scores) -> Scores:
        """A value for each column. The scorer's own numbers stay as they are."""
        return (
            {WEIGHTED: weighted_score(self.track.metrics, metrics, self.weights), **metrics}
            if self.weights
            else metrics
        )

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
            raise Invalid(f'{where}: there is no "{name}". Choose from: {", ".join(known)}.')
