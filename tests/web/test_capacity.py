"""A real server with tiny limits, around a plain app."""

import asyncio
import socket
import threading
from contextlib import ExitStack, contextmanager

import httpx
import pytest
from starlette.responses import Response

from roadboard.limits import MIB
from roadboard_server.settings import Settings
from roadboard_web.connections import capacity
from roadboard_web.connections.server import Server
from tests.support.services import wait_until


async def app(scope, receive, send):
    """Answers with as many bytes as the path says."""
    if scope["type"] == "http":
        await receive()
        await asyncio.sleep(0.05)
        await Response(bytes(int(scope["path"][1:])))(scope, receive, send)


@contextmanager
def serving():
    listener = socket.create_server(("127.0.0.1", 0))
    server = Server(app, Settings(), listener, shutdown_seconds=1)
    (thread := threading.Thread(target=server.run)).start()
    try:
        yield server.server_state.connections, listener.getsockname()
    finally:
        server.should_exit = True
        thread.join()


def test_clients_that_never_pause_let_a_newcomer_in(monkeypatch):
    monkeypatch.setattr(capacity, "_MOST_CONNECTIONS", 4)
    with serving() as (connections, address), ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(socket.create_connection(address)).sendall(
                b"GET /1 HTTP/1.1\r\nHost: x\r\n\r\n" * 1000
            )
        wait_until(lambda: len(connections) == 4)
        assert httpx.get(f"http://127.0.0.1:{address[1]}/3", timeout=30, trust_env=False).content == bytes(3)


def test_unread_answers_take_bounded_memory(monkeypatch):
    monkeypatch.setattr(capacity, "_MOST_UNSENT_BYTES", 20 * MIB)
    with serving() as (connections, address), ExitStack() as stack:
        for _ in range(6):
            client = stack.enter_context(socket.create_connection(address))
            client.sendall(f"GET /{8 * MIB} HTTP/1.1\r\nHost: x\r\n\r\n".encode())
        wait_until(lambda: len(connections) == 6)
        wait_until(lambda: len(connections) == 2)


def test_requests_that_are_sent_ahead_take_bounded_memory():
    with serving() as (_, address), socket.create_connection(address, timeout=30) as client:
        request = b"GET /1 HTTP/1.1\r\nHost: x\r\nX-Padding: " + b"x" * 1000 + b"\r\n\r\n"
        with pytest.raises(ConnectionError):
            client.sendall(request * 30_000)
