"""Leaderboards and comparisons. They work without JavaScript."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from roadboard.report.charts import record_chart
from roadboard_server.api.leaderboards import CombinedView, TwoEntries, View
from roadboard_server.challenges.config import COMBINED
from roadboard_server.challenges.queries import get_challenge, get_split
from roadboard_server.http.dependencies import CurrentSite
from roadboard_server.http.visitor_cache import CachedForVisitors
from roadboard_server.leaderboards.boards import DatedQuery, board_of, visible_standings
from roadboard_server.leaderboards.combined import combined_board
from roadboard_server.leaderboards.comparisons import compare
from roadboard_server.leaderboards.standings import Standings
from roadboard_web.rendering import Page

router = APIRouter(route_class=CachedForVisitors)


@router.get(f"/challenges/{{slug}}/{COMBINED}")
def combined(slug: str, view: CombinedView, page: Page, site: CurrentSite) -> Response:
    query = view.model_copy(update={"page": view.page or 1})
    with site.db.read() as session:
        found = get_challenge(session, slug)
        board = combined_board(session, found, page.viewer, query)
        return page.render(
            "combined.html", challenge=found, board=board, query=query, link=_linker(_given(view))
        )


@router.get("/challenges/{slug}/{split}")
def leaderboard(slug: str, split: str, view: View, page: Page, site: CurrentSite) -> Response:
    query = view.model_copy(update={"page": view.page or 1})
    given = _given(view)
    with site.db.read() as session:
        found = get_split(session, slug, split)
        standings = visible_standings(session, found, page.viewer, query)
        records, last_time = standings.history
        return page.render(
            "leaderboard.html",
            split=found,
            query=query,
            given=given,
            link=_linker(given),
            board=board_of(session, found, page.viewer, query, standings),
            total=len(standings.shown),
            history=record_chart(standings.ranking.metric, records, last_time)
            if records and last_time
            else None,
            **_headlines(standings),
        )


@router.get("/challenges/{slug}/{split}/compare")
def compare_ticked(slug: str, split: str, view: View, site: CurrentSite) -> Response:
    """Any other number than two leads back to the leaderboard, which then asks for two."""
    if len(view.entry) == 2:
        return RedirectResponse(f"/compare{_linker({})(entry=view.entry)}", 303)
    with site.db.read() as session:
        path = get_split(session, slug, split).path
    query = _linker(_given(view))(entry=view.entry if len(view.entry) > 2 else None)
    return RedirectResponse(f"{path}{query.rstrip('?')}#tick-two", 303)


@router.get("/compare")
def comparison(entry: TwoEntries, page: Page, site: CurrentSite) -> Response:
    with site.db.read() as session:
        found = compare(session, entry, page.viewer)
        return page.render(
            "comparison.html",
            comparison=found,
            split=get_split(session, found.entries[0].challenge, found.entries[0].split),
        )


def _headlines(standings: Standings) -> dict[str, Any]:
    ranked = [place for place, rank in enumerate(standings.ranks[:2]) if rank]
    best_of_kind = [
        int(is_such.argmax())
        for answer in (True, False)
        if (is_such := standings.declaring("uses_video", answer)).any()
    ]
    return {
        "top": standings.entries(ranked, None),
        "video_and_image": standings.entries(
            [place for place in best_of_kind if standings.ranks[place]], None
        ),
    }


def _given(view: DatedQuery) -> dict[str, Any]:
    return view.model_dump(mode="json", exclude_defaults=True, exclude={"page"})


def _linker(given: dict[str, Any]) -> Callable[..., str]:
    def link(**changes: Any) -> str:
        """This view's query, with these changes. None drops a key."""
        kept = {key: value for key, value in (given | changes).items() if value is not None}
        return f"?{urlencode(kept, doseq=True)}"

    return link
