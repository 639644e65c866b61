import asyncio
import os
from unittest import mock

from fastapi import Request

from roadboard_server.http.streaming import copy_body
from roadboard_server.page_priority import PAGE_PRIORITY, PagePriority
from roadboard_server.settings import Settings
from roadboard_web.connections.request_timing import Paced


def test_a_page_in_one_process_holds_up_the_uploads_of_all(tmp_path):
    ours, theirs = PagePriority(), PagePriority()
    for each in (ours, theirs):
        each.share(tmp_path / "lock")
    ours.begin("a")
    ours.begin("b")
    ours.end("a")
    ours.end("an upload")
    assert (ours.is_wanted(), theirs.is_wanted()) == (True, True)
    theirs.give_way()  # It returns, though the page never ends.
    ours.end("b")
    assert (ours.is_wanted(), theirs.is_wanted()) == (False, False)


def test_only_the_making_of_a_page_has_priority():
    seen = []

    async def app(scope, receive, send):
        seen.append(PAGE_PRIORITY.is_wanted())
        if scope["raw_path"] == b"/answered":
            await send({"type": "http.response.start"})
            seen.append(PAGE_PRIORITY.is_wanted())

    for method, path in (("GET", b"/answered"), ("GET", b"/unanswered"), ("PATCH", b"/answered")):
        scope = {"type": "http", "method": method, "raw_path": path, "query_string": b"", "headers": []}
        scope |= {"client": None, "state": {"connection": mock.Mock(closes_after_answer=False)}}
        asyncio.run(Paced(app, Settings())(scope, mock.AsyncMock(), mock.AsyncMock()))
    assert seen == [True, False, True, False, False]


def test_only_the_writing_of_an_upload_has_a_low_priority():
    seen, own = [], os.nice(0)
    request = Request({"type": "http"}, mock.AsyncMock(return_value={"type": "http.request", "body": b"x"}))
    asyncio.run(copy_body(request, lambda batch: seen.append((batch, os.nice(0)))))
    assert (seen, os.nice(0)) == ([(b"x", min(19, own + 10))], own)
