from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse

from roadboard_server.challenges.config import COMBINED
from roadboard_server.challenges.queries import get_challenge, get_split
from roadboard_server.errors import NotFound
from roadboard_server.http.dependencies import CurrentSite, Viewer
from roadboard_server.http.responses import CsvResponse, csv_download
from roadboard_server.http.visitor_cache import CachedForVisitors
from roadboard_server.leaderboards.boards import AsOfQuery, Board, BoardQuery, DatedQuery, board_of
from roadboard_server.leaderboards.combined import CombinedBoard, combined_board
from roadboard_server.leaderboards.comparisons import Comparison, compare
from roadboard_server.leaderboards.entries import BoardEntry
from roadboard_server.leaderboards.exports import board_csv, combined_csv
from roadboard_server.leaderboards.latex import combined_latex, latex_table

router = APIRouter(tags=["Leaderboards"], route_class=CachedForVisitors)

_CHALLENGE = "/challenges/{slug}"
_SPLIT = f"{_CHALLENGE}/splits/{{split}}"

View = Annotated[BoardQuery, Query()]
CombinedView = Annotated[DatedQuery, Query()]
FinalView = Annotated[AsOfQuery, Query()]
TwoEntries = Annotated[
    list[str],
    Query(
        default_factory=list, description="A submission's id. Give this key twice, once for each submission."
    ),
]


@router.get(f"{_SPLIT}/leaderboard")
def show_leaderboard(slug: str, split: str, view: View, viewer: Viewer, site: CurrentSite) -> Board:
    """Returns the leaderboard: each team's latest or best submission per method, as `list_by` says.

    Scores are not scaled for display, so 85% is 0.85. `interval` is the 95% interval of the ranking metric,
    and `intervals` has that of every metric. `rank_range` is the range of ranks that chance allows.
    `level_with_leader` is true when the 95% interval of the difference from the leader includes zero.
    `baseline` is set for a reference model that the organizers ran, and `team` is null for a baseline or an
    anonymous submission.

    If the split `has_private_part`, each row's `part` says what its scores are of. The rows of `final` then
    have their `public_score`, their `public_rank` and their `rank_change`, which is positive for a rise.

    `amendments` has the date and the public note of each change to `final`.

    The query is the same as that of the leaderboard's page. With `as_of`, a row that has been hidden since is
    a placeholder, which has `is_hidden` and only its rank.
    """
    with site.db.read() as session:
        return board_of(session, get_split(session, slug, split), viewer, view)


@router.get(f"{_SPLIT}/leaderboard.csv", response_class=CsvResponse)
def download_leaderboard(slug: str, split: str, view: View, viewer: Viewer, site: CurrentSite) -> CsvResponse:
    """Returns the leaderboard as CSV."""
    board = show_leaderboard(slug, split, view, viewer, site)
    return csv_download(board_csv(board.columns, board.entries), f"{slug}-{split}")


@router.get(f"{_SPLIT}/leaderboard.tex", response_class=PlainTextResponse)
def show_latex_table(slug: str, split: str, view: View, viewer: Viewer, site: CurrentSite) -> str:
    """Returns the leaderboard as a LaTeX table."""
    with site.db.read() as session:
        found = get_split(session, slug, split)
        board = board_of(session, found, viewer, view)
    return latex_table(f"{found.challenge.title}, {split}", board.columns, board.entries, board.protocol)


@router.get(f"{_SPLIT}/final.csv", response_class=CsvResponse)
def download_final_ranking(
    slug: str, split: str, view: FinalView, viewer: Viewer, site: CurrentSite
) -> CsvResponse:
    """Returns the final ranking as CSV: each team's final submission, with its award.

    The answer is 404 until the ranking is final. With `as_of`, it is the version of that time.
    """
    board = show_leaderboard(slug, split, BoardQuery(page=1, as_of=view.as_of), viewer, site)
    return csv_download(board_csv(board.columns, _final(board)), f"{slug}-{split}-final")


@router.get(f"{_SPLIT}/final.tex", response_class=PlainTextResponse)
def show_final_latex_table(slug: str, split: str, view: FinalView, viewer: Viewer, site: CurrentSite) -> str:
    """Returns the final ranking as a LaTeX table. The answer is 404 until the ranking is final."""
    with site.db.read() as session:
        found = get_split(session, slug, split)
        board = board_of(session, found, viewer, BoardQuery(page=1, as_of=view.as_of))
    title = f"{found.challenge.title}, {split}, final ranking"
    title += f", as amended on {board.amendments[-1].at.date()}" if board.amendments else ""
    return latex_table(title, board.columns, _final(board), board.protocol)


def _final(board: Board) -> list[BoardEntry]:
    if board.final is None:
        raise NotFound("This ranking is not final yet.")
    return board.final


@router.get(f"{_CHALLENGE}/{COMBINED}")
def show_combined_board(slug: str, view: CombinedView, viewer: Viewer, site: CurrentSite) -> CombinedBoard:
    """Returns the combined leaderboard, which ranks methods by their mean score over several splits.

    It lists only the methods that are on all of those splits, and each row's `splits` has the score on each.
    The answer is 404 if the challenge has no combined leaderboard.
    """
    with site.db.read() as session:
        return combined_board(session, get_challenge(session, slug), viewer, view)


@router.get(f"{_CHALLENGE}/{COMBINED}.csv", response_class=CsvResponse)
def download_combined_board(slug: str, view: CombinedView, viewer: Viewer, site: CurrentSite) -> CsvResponse:
    """Returns the combined leaderboard as CSV."""
    return csv_download(combined_csv(show_combined_board(slug, view, viewer, site)), f"{slug}-{COMBINED}")


@router.get(f"{_CHALLENGE}/{COMBINED}.tex", response_class=PlainTextResponse)
def show_combined_latex_table(slug: str, view: CombinedView, viewer: Viewer, site: CurrentSite) -> str:
    """Returns the combined leaderboard as a LaTeX table."""
    with site.db.read() as session:
        found = get_challenge(session, slug)
        return combined_latex(f"{found.title}, {COMBINED}", combined_board(session, found, viewer, view))


@router.get("/comparison")
def show_comparison(entry: TwoEntries, viewer: Viewer, site: CurrentSite) -> Comparison:
    """Compares two submissions to one split, with a paired 95% interval for each difference.

    A `difference` is the first score minus the second. `ahead` is 0 if the first is better and 1 if the
    second is. It is null if they are equal or the interval includes zero. If you may see the ground truth,
    `breakdowns` compares them by class and by sequence.
    """
    with site.db.read() as session:
        return compare(session, entry, viewer)
