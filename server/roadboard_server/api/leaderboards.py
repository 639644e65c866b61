from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse

from roadboard_server.challenges.config import COMBINED
from roadboard_server.challenges.queries import get_challenge, get_split
from roadboard_server.errors import NotFound
from roadboard_server.http.dependencies import CurrentSite, Viewer
from roadboard_server.http.responses import CsvResponse, csv_download
from roadboard_server.leaderboards.boards import Board, BoardQuery, board_of
from roadboard_server.leaderboards.combined import CombinedBoard, combined_board
from roadboard_server.leaderboards.comparisons import Comparison, compare
from roadboard_server.leaderboards.exports import board_csv, combined_csv
from roadboard_server.leaderboards.latex import latex_table

router = APIRouter(tags=["Leaderboards"])

_CHALLENGE = "/challenges/{slug}"
_SPLIT = f"{_CHALLENGE}/splits/{{split}}"

View = Annotated[BoardQuery, Query()]
TwoEntries = Annotated[
    list[str], Query(default_factory=list, description="A submission's id. Give it twice.")
]


@router.get(f"{_SPLIT}/leaderboard")
def show_leaderboard(slug: str, split: str, view: View, viewer: Viewer, site: CurrentSite) -> Board:
    """Each team's latest scored entry per method, best first. Scores are fractions."""
    with site.db.read() as session:
        return board_of(session, get_split(session, slug, split), viewer, view)


@router.get(f"{_SPLIT}/leaderboard.csv", response_class=CsvResponse)
def download_leaderboard(slug: str, split: str, view: View, viewer: Viewer, site: CurrentSite) -> CsvResponse:
    """Its entries in UTF-8 CSV. A name that a spreadsheet would take for a formula gets a leading `'`."""
    board = show_leaderboard(slug, split, view, viewer, site)
    return csv_download(board_csv(board.columns, board.entries), f"{slug}-{split}")


@router.get(f"{_SPLIT}/leaderboard.tex", response_class=PlainTextResponse)
def show_latex_table(slug: str, split: str, view: View, viewer: Viewer, site: CurrentSite) -> str:
    """Its entries as a LaTeX table."""
    with site.db.read() as session:
        found = get_split(session, slug, split)
        board = board_of(session, found, viewer, view)
    return latex_table(f"{found.challenge.title}, {split}", board.columns, board.entries, board.protocol)


@router.get(f"{_SPLIT}/final.csv", response_class=CsvResponse)
def download_final_ranking(slug: str, split: str, viewer: Viewer, site: CurrentSite) -> CsvResponse:
    """Each team's final entry with its award. 404 until the ranking is final."""
    board = show_leaderboard(slug, split, BoardQuery(page=1), viewer, site)
    if board.final is None:
        raise NotFound("This ranking is not final yet.")
    return csv_download(board_csv(board.columns, board.final), f"{slug}-{split}-final")


@router.get(f"{_CHALLENGE}/{COMBINED}")
def show_combined_board(slug: str, viewer: Viewer, site: CurrentSite) -> CombinedBoard:
    """The methods that are listed on all of its splits, by their mean. 404 where the challenge has none."""
    with site.db.read() as session:
        return combined_board(session, get_challenge(session, slug), viewer)


@router.get(f"{_CHALLENGE}/{COMBINED}.csv", response_class=CsvResponse)
def download_combined_board(slug: str, viewer: Viewer, site: CurrentSite) -> CsvResponse:
    """Its entries in UTF-8 CSV."""
    return csv_download(combined_csv(show_combined_board(slug, viewer, site)), f"{slug}-{COMBINED}")


@router.get("/comparison")
def show_comparison(entry: TwoEntries, viewer: Viewer, site: CurrentSite) -> Comparison:
    """The paired differences between two entries of one split, and where each is ahead."""
    with site.db.read() as session:
        return compare(session, entry, viewer)
