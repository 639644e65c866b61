"""The ranks and awards of a stored final ranking: now, before an amendment, and after one."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Split
from roadboard_server.submissions.final_models import Amendment, FinalEntry


class FinalStanding(NamedTuple):
    rank: int | None
    public_rank: int | None
    award: str | None


Version = dict[str, FinalStanding]
"""By submission. Those that are out are absent."""


def final_lines(session: Session, split: Split) -> Sequence[FinalEntry]:
    """Best first, with those that are out."""
    lines = sa.select(FinalEntry).where(FinalEntry.split_id == split.id)
    return session.scalars(lines.order_by(FinalEntry.place.nulls_last(), FinalEntry.submission_id)).all()


def line_in_ranking(session: Session, submission_id: str) -> FinalEntry | None:
    line = session.get(FinalEntry, submission_id)
    return None if line is None or line.is_out else line


def amendments_of(session: Session, split: Split) -> Sequence[Amendment]:
    return session.scalars(
        sa.select(Amendment).where(Amendment.split_id == split.id).order_by(Amendment.id)
    ).all()


def version_of(lines: Iterable[FinalEntry]) -> Version:
    return {
        line.submission_id: FinalStanding(line.rank, line.public_rank, line.award)
        for line in lines
        if not line.is_out
    }


def version_with(lines: Collection[FinalEntry], awards: Sequence[str]) -> Version:
    """If exactly these lines were in the ranking."""
    places = sorted(line.place for line in lines if line.place)
    public_places = sorted(line.public_place for line in lines if line.public_place)
    version = {}
    for line in lines:
        rank = line.place and bisect_left(places, line.place) + 1
        public_rank = line.public_place and bisect_left(public_places, line.public_place) + 1
        award = award_of(rank, awards) if line.own_award is None else line.own_award or None
        version[line.submission_id] = FinalStanding(rank, public_rank, award)
    return version


def store_version(lines: Iterable[FinalEntry], version: Version) -> None:
    for line in lines:
        line.is_out = line.submission_id not in version
        line.rank, line.public_rank, line.award = version.get(line.submission_id, (None, None, None))


def award_of(rank: int | None, awards: Sequence[str]) -> str | None:
    return (awards[rank - 1] or None) if rank and rank <= len(awards) else None


def unawarded(standings: Collection[FinalStanding], awards: Sequence[str]) -> list[str]:
    """A sentence for each award that no one gets."""
    ranks, sentences = [each.rank for each in standings if each.rank], []
    given = {each.award for each in standings}
    for rank, award in enumerate(awards, start=1):
        if not award or any(each[::2] == (rank, award) for each in standings):
            continue
        if rank > len(ranks):
            why = "too few teams are ranked"
        elif rank not in ranks:
            why = f"the tie at rank {max(each for each in ranks if each < rank)} skips it"
        elif award not in given:
            why = "the submission at that rank keeps what was set by hand"
        else:
            continue
        sentences.append(f'Nobody gets "{award}" for rank {rank}, because {why}.')
    return sentences
