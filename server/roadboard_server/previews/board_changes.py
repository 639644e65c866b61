"""How the rows of a leaderboard differ after an action."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from roadboard.submission.visibility import Visibility
from roadboard_server.leaderboards.entries import BoardRow
from roadboard_server.leaderboards.lineups import Lineup
from roadboard_server.previews.consequences import (
    MOST_NAMED,
    Consequence,
    Kind,
    listing,
    submission_words,
)
from roadboard_server.previews.states import Audience, SplitState
from roadboard_server.submissions.models import Submission

_VERBS = {
    Kind.LEAVES: ("leaves", "leave"),
    Kind.REPLACED: ("is left off", "are left off"),
    Kind.RETURNS: ("comes back to", "come back to"),
    Kind.APPEARS: ("appears on", "appear on"),
    Kind.RENAMED: ("is shown differently on", "are shown differently on"),
    Kind.UNRANKED: ("loses its rank on", "lose their rank on"),
    Kind.RANKED: ("gets a rank on", "get a rank on"),
    Kind.MOVES: ("changes its rank on", "change their rank on"),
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
    opening, board = "Once the freeze ends, " * after.is_frozen, f"the leaderboard of {after.name}"
    for kind, is_plain in sorted(groups, key=lambda group: list(Kind).index(group[0])):
        ids, (one, several) = groups[kind, is_plain], _VERBS[kind]
        words = [_words(kind, id_, old.get(id_), new.get(id_), lineup) for id_ in ids[:MOST_NAMED]]
        if len(ids) == 1:
            [(subject, detail)] = words
            text = f"{subject} {one} {board}{detail}"
        else:
            named = listing([subject + detail for subject, detail in words], len(ids))
            text = f"{len(ids):,} submissions {several} {board}: {named}"
        yield Consequence(
            kind=kind,
            text=f"{opening}{text}.",
            split=after.name,
            submissions=ids,
            is_plain=is_plain or (kind is Kind.MOVES and has_other_cause),
        )


def coming_replacement(edited: Submission, split: SplitState) -> Iterator[Consequence]:
    """One that waits for its scores has no row yet, but its new name may be that of a row."""
    if edited.outcome is not None or not edited.is_offered or split.lineup is None:
        return
    place = edited.team_id, edited.method, edited.visibility is Visibility.ANONYMOUS
    for row in split.lineup.standings.shown["row"]:
        if (row.team_id, row.entry.method, row.entry.team is None) != place:
            continue
        lists_best = split.lineup.best_by is not None
        if lists_best or row.arrival < edited.arrival:
            yield replacement(split.name, row.entry.submission_id, _submission(row), lists_best)


def replacement(split: str, old_id: str, old_words: str, lists_best: bool) -> Consequence:
    condition = ", if it scores better" * lists_best
    text = f"Once it is scored, this replaces {old_words} on the leaderboard of {split}{condition}."
    return Consequence(kind=Kind.REPLACED, text=text, split=split, submissions=[old_id])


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


def _words(kind: Kind, id_: str, old: _Shown | None, new: _Shown | None, lineup: Lineup) -> tuple[str, str]:
    """What names the submission, and what may end the sentence."""
    shown, listed, detail = old or new, _listed(lineup, id_), ""
    row = shown.row if shown and kind is not Kind.REPLACED else listed
    assert row is not None
    if kind is Kind.REPLACED:
        holder = max(lineup.by_place[row.place].values(), key=lambda part: part.precedence).row
        assert holder is not None
        which = "better" if lineup.best_by else "later"
        detail = f", since the {which} {_submission(holder)} has the same method name"
    elif kind is Kind.RENAMED and new:
        detail = f', as "{new.row.entry.method}" ({_owner(new.row)})'
    elif kind is Kind.MOVES and old and new:
        detail = f", from {old.rank} to {new.rank}"
    return f"{_submission(row)} ({_owner(row)})", detail


def _submission(row: BoardRow) -> str:
    return submission_words(row.entry.method, row.submitted_at)


def _owner(row: BoardRow) -> str:
    if row.team_id is None:
        return "a baseline"
    return f'under the name "{row.entry.team}"' if row.entry.team else "anonymous"
