"""Works out a split's final ranking, and stores nothing."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Split
from roadboard_server.submissions.final_entries import final_evaluations
from roadboard_server.submissions.models import Evaluation
from roadboard_server.submissions.private_scores import private_evaluation


@dataclass(frozen=True)
class FinalPlace:
    evaluation: Evaluation
    """The current one of a team's final submission."""
    private: Evaluation | None
    """Where the split has a private part, the one that decides. Without its scores, there is no rank."""
    rank: int | None
    public_rank: int | None
    """Where the split has a private part: among the same submissions on the public part."""

    @property
    def lacks_private_scores(self) -> bool:
        return self.private is not None and self.private.metrics is None


def final_ranking(session: Session, split: Split) -> list[FinalPlace]:
    """As things stand, best first."""
    return _ranked(session, split, final_evaluations(session, split))


def ranking_with_disqualified(session: Session, split: Split) -> list[FinalPlace]:
    """With the submission that each team would have, if a disqualification is all that leaves it none."""
    candidates = [
        *final_evaluations(session, split, is_barred=lambda each: each.late_for),
        *final_evaluations(session, split, is_barred=lambda each: each.late_for or each.disqualified_for),
        *final_evaluations(session, split),
    ]
    by_team = {each.submission.team_id: each for each in candidates}
    return _ranked(session, split, sorted(by_team.values(), key=lambda each: each.submission.arrival))


def _ranked(session: Session, split: Split, candidates: list[Evaluation]) -> list[FinalPlace]:
    finals, ranking = [each for each in candidates if not each.submission.missing_links], split.live_ranking

    def ranks(evaluations: list[Evaluation | None]) -> list[tuple[int, int | None]]:
        return ranking.ranks(
            [ranking.scores(each.metrics) if each and each.metrics else {} for each in evaluations]
        )

    if not split.has_private_part:
        return [FinalPlace(finals[n], None, rank, None) for n, rank in ranks([*finals])]
    privates, public_ranks = [private_evaluation(session, each) for each in finals], dict(ranks([*finals]))
    return [FinalPlace(finals[n], privates[n], rank, public_ranks[n]) for n, rank in ranks(privates)]
