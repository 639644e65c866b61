"""The rows of a final ranking on a private part."""

from collections.abc import Mapping
from dataclasses import replace

import sqlalchemy as sa
from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Split
from roadboard_server.challenges.ranking import Ranking
from roadboard_server.leaderboards.entries import BoardRow, load_rows
from roadboard_server.submissions.models import FinalEntry


def private_rows(
    session: Session, split: Split, ranking: Ranking, public: Mapping[int, BoardRow]
) -> dict[int, BoardRow]:
    """For the `public` rows of the final entries, by listing. Until there are such entries, it gives none."""
    lines = session.scalars(sa.select(FinalEntry).where(FinalEntry.split_id == split.id))
    by_id, rows = {line.submission_id: line for line in lines}, {}
    for listing_id, row in load_rows(session, split, ranking, public.keys(), private=True).items():
        line = by_id[row.entry.submission_id]
        entry = replace(
            row.entry,
            public_score=public[listing_id].entry.metrics[ranking.metric.name],
            public_rank=line.public_rank,
            rank_change=line.public_rank - line.rank if line.public_rank and line.rank else None,
        )
        rows[listing_id] = replace(row, entry=entry)
    return rows
