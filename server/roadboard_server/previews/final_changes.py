"""How the teams' final submissions, or a final ranking, differ after an action."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import partial

from sqlalchemy.orm import Session

from roadboard_server.challenges.models import Split
from roadboard_server.previews.consequences import (
    MOST_NAMED,
    Consequence,
    Kind,
    listing,
    submission_words,
)
from roadboard_server.previews.states import Audience, Final, SplitState, TeamState
from roadboard_server.submissions.final_dropouts import dropouts
from roadboard_server.submissions.final_versions import unawarded
from roadboard_server.submissions.models import Submission
from roadboard_server.text import counted


def final_changes(
    before: SplitState,
    after: SplitState,
    audience: Audience,
    teams: Mapping[int, TeamState],
    chosen: Collection[str],
) -> Iterator[Consequence]:
    """`chosen` are the submissions that the action itself chooses."""
    if after.is_final:
        return
    groups: defaultdict[Kind, list[tuple[str, Final | None, Final]]] = defaultdict(list)
    for team_id, team in teams.items():
        old, new = before.finals.get(team_id), after.finals.get(team_id)
        if new and (old is None or old.submission_id != new.submission_id):
            groups[Kind.FINAL].append((team.name, old, new))
        elif old and not new:
            groups[Kind.NO_FINAL].append((team.name, None, old))
    yield from _lacking_links(before, after, teams)
    for kind, changes in groups.items():
        ids = [final.submission_id for _, _, final in changes]
        if len(changes) == 1:
            name, old, final = changes[0]
            who = f'The team "{name}"' if audience.is_organizer else "Your team"
            text = final_sentence(who, after.name, final.words, old.words if old else None)
            if kind is Kind.NO_FINAL:
                text = (
                    f"{who} is left with no final submission on {after.name}, and so with no final rank. "
                    f"Until now it is {final.words}."
                )
        else:
            what = "get another" if kind is Kind.FINAL else "are left with no"
            names = listing([f'"{name}"' for name, _, _ in changes])
            text = f"{counted(len(changes), 'team')} {what} final submission on {after.name}: {names}."
        is_plain = kind is Kind.FINAL and all(id_ in chosen for id_ in ids)
        yield Consequence(kind=kind, text=text, split=after.name, submissions=ids, is_plain=is_plain)


def _lacking_links(
    before: SplitState, after: SplitState, teams: Mapping[int, TeamState]
) -> Iterator[Consequence]:
    lacked = {final.submission_id for final in before.finals.values() if final.missing_links}
    finals = ((team.name, after.finals.get(team_id)) for team_id, team in teams.items())
    if lacking := [
        (name, each)
        for name, each in finals
        if each and each.missing_links and each.submission_id not in lacked
    ]:
        names = listing(
            [f'{each.words} by "{name}" lacks {" and ".join(each.missing_links)}' for name, each in lacking]
        )
        yield Consequence(
            kind=Kind.FINAL_RANKING,
            text=f"A final submission on {after.name} gets no final rank while it lacks a link: {names}.",
            split=after.name,
            submissions=[each.submission_id for _, each in lacking],
        )


def final_sentence(who: str, split: str, new: str, old: str | None) -> str:
    return f"{who} gets {new} as its final submission on {split}{f', in place of {old}' if old else ''}."


def final_ranking_changes(
    session: Session, split: Split, before: SplitState, after: SplitState
) -> Iterator[Consequence]:
    old, new = (
        {id_: (each.rank, each.award) for id_, each in state.final_ranking.items()}
        for state in (before, after)
    )
    ids = [id_ for id_ in dict.fromkeys([*new, *old]) if old.get(id_) != new.get(id_)]
    if not ids:
        return

    def words(id_: str) -> str:
        submission = session.get_one(Submission, id_)
        team = f' by "{submission.team.name}"' if submission.team else ""
        rank, award = new.get(id_, (None, None))
        had_award = id_ in old and old[id_][1]
        place = (f"has rank {rank}" if rank else "has no rank") if id_ in new else "drops out"
        prize = f' and the award "{award}"' if award else " and loses its award" * bool(had_award)
        return f"{submission_words(submission.method, submission.submitted_at)}{team} {place}{prize}"

    heading = "The final ranking of {} changes" if before.is_final else "The ranking of {} becomes final"
    keeps_ranks = all(id_ in old and id_ in new and old[id_][0] == new[id_][0] for id_ in ids)
    told = partial(Consequence, kind=Kind.FINAL_RANKING, split=split.name)
    text = f"{heading.format(split.name)}: {listing([*map(words, ids[:MOST_NAMED])], len(ids))}."
    yield told(text=text, submissions=ids, is_plain=keeps_ranks)
    if not before.is_final and (left_out := dropouts(session, split)):
        names = listing([f'"{team.name}" ({" ".join(reasons)})' for team, reasons in left_out])
        yield told(kind=Kind.NO_FINAL, text=f"It leaves out {counted(len(left_out), 'team')}: {names}.")
    if not keeps_ranks:
        yield from (
            told(text=each) for each in unawarded(after.final_ranking.values(), split.final_awards or [])
        )
