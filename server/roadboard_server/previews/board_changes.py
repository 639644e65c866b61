"""How the rows of a leaderboard differ after an action."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from roadboard_server.leaderboards.entries import BoardRow
from roadboard_server.leaderboards.lineups import Lineup
from roadboard_server.previews.consequences import (
    MOST_NAMED,
    Consequence,
    Kind,
    counted,
    listing,
    submission_words,
)
from roadboard_server.previews.states import Audience, SplitState

_HEADINGS = {
    Kind.LEAVES: ("Leaves {}", "{n} leave {}"),
    Kind.REPLACED: ("Is left off {}", "{n} are left off {}"),
    Kind.RETURNS: ("Comes back to {}", "{n} come back to {}"),
    Kind.APPEARS: ("Appears on {}", "{n} appear on {}"),
    Kind.RENAMED: ("Is shown differently on {}", "{n} are shown differently on {}"),
    Kind.UNRANKED: ("Loses its rank on {}", "{n} lose their rank on {}"),
    Kind.RANKED: ("Gets a rank on {}", "{n} get a rank on {}"),
    Kind.MOVES: ("Changes its rank on {}", "{n} change their rank on {}"),
}


class _Shown(NamedTuple):
    row: BoardRow
    rank: int | None


def board_changes(
    before: SplitState, after: SplitState, audience: Audience, edited: Collection[str]
) -> Iterator[Consequence]:
    """`edited` are the submissions that the action itself is about."""
    is_revealed = before.frozen_lineup is not None and not after.is_frozen
    old_lineup, lineup = before.frozen_lineup if is_revealed else before.lineup, after.lineup
    if old_lineup is None or lineup is None:
        return
    old, new = _shown(old_lineup, audience), _shown(lineup, audience)
    groups: defaultdict[tuple[Kind, bool], list[str]] = defaultdict(list)
    for id_ in dict.fromkeys([*new, *old, *sorted(edited)]):
        kind = _kind(old.get(id_), new.get(id_), _listed(old_lineup, id_), _listed(lineup, id_))
        # A team's rank moves with the results of others, which a freeze hides.
        if kind and (audience.is_organizer or kind is not Kind.MOVES):
            is_asked_for = id_ in edited and kind in (Kind.LEAVES, Kind.APPEARS, Kind.RENAMED)
            groups[kind, is_asked_for].append(id_)
    has_other_cause = any(kind is not Kind.MOVES for kind, _ in groups)
    place = f"the leaderboard of {after.name}" + ", once its freeze ends" * after.is_frozen
    for (kind, is_plain), ids in sorted(groups.items(), key=lambda each: list(Kind).index(each[0][0])):
        heading = _HEADINGS[kind][len(ids) > 1].format(place, n=counted(len(ids), "submission"))
        words = [_words(kind, id_, old.get(id_), new.get(id_), lineup) for id_ in ids[:MOST_NAMED]]
        yield Consequence(
            kind=kind,
            text=f"{heading}: {listing(words, len(ids))}.",
            split=after.name,
            submissions=ids,
            is_plain=is_plain or (kind is Kind.MOVES and has_other_cause),
        )


def _shown(lineup: Lineup, audience: Audience) -> dict[str, _Shown]:
    rows = lineup.standings.shown
    return {
        row.entry.submission_id: _Shown(row, rank)
        for row, rank in zip(rows["row"], rows.ranks, strict=True)
        if audience.sees_team(row.team_id)
    }


def _listed(lineup: Lineup, submission_id: str) -> BoardRow | None:
    """Whether or not another has its place."""
    part = lineup.parts.get(submission_id)
    return part.row if part else None


def _kind(
    old: _Shown | None, new: _Shown | None, was_listed: BoardRow | None, listed: BoardRow | None
) -> Kind | None:
    if new is None:
        if listed and (old or not was_listed):
            return Kind.REPLACED
        return Kind.LEAVES if old else None
    if old is None:
        return Kind.RETURNS if was_listed else Kind.APPEARS
    if (old.rank is None) != (new.rank is None):
        return Kind.RANKED if new.rank else Kind.UNRANKED
    if old.row.listed_as != new.row.listed_as:
        return Kind.RENAMED
    return Kind.MOVES if old.rank != new.rank else None


def _words(kind: Kind, id_: str, old: _Shown | None, new: _Shown | None, lineup: Lineup) -> str:
    shown = new or old
    row = shown.row if shown else _listed(lineup, id_)
    assert row is not None
    if kind is Kind.REPLACED and (listed := _listed(lineup, id_)):
        rivals = lineup.by_place[listed.place].values()
        holder = max(rivals, key=lambda part: part.precedence).row
        assert holder is not None
        which = "better" if lineup.best_by else "later"
        return f"{_named(row)}, since the {which} {_submission(holder)} has that method's place"
    if kind is Kind.RENAMED and old:
        return f'{_named(old.row)}, becomes "{row.entry.method}", {_owner(row)}'
    if kind is Kind.MOVES and old and new:
        return f"{_named(row)}, from {old.rank} to {new.rank}"
    return _named(row)


def _named(row: BoardRow) -> str:
    return f"{_submission(row)}, {_owner(row)}"


def _submission(row: BoardRow) -> str:
    return submission_words(row.entry.method, row.submitted_at)


def _owner(row: BoardRow) -> str:
    if row.team_id is None:
        return "a baseline"
    return f'under the name "{row.entry.team}"' if row.entry.team else "anonymous"
