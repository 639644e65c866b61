"""How many connections the server holds, and which of them give way to new ones."""

import resource
from collections import Counter, defaultdict
from collections.abc import Collection

from roadboard.limits import MIB
from roadboard_web.connections.connection import Connection
from roadboard_web.connections.timeouts import Awaited

_MOST_CONNECTIONS = 2000
_FILES_PER_CONNECTION = 2
"""Its socket, and the file that it sends or receives."""
_OTHER_FILES = 256
_SHARE_FOR_TRANSFERS = 3 / 4
_SHARE_DROPPED_AT_ONCE = 1 / 32
_GRACE_SECONDS = 0.1
"""For a new connection's request to be read."""
_MOST_UNSENT_BYTES = 256 * MIB
_SLOW_READER_SECONDS = 1


def claim_capacity() -> int:
    """Raises the limit on open files as far as is needed and allowed. Returns how many connections fit."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_CONNECTIONS * _FILES_PER_CONNECTION + _OTHER_FILES
    files = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, files), hard))
    return (files - min(_OTHER_FILES, files // 2)) // _FILES_PER_CONNECTION


def make_room(connections: Collection[Connection]) -> int:
    """Drops some of the commonest kind of connection, so that a flood displaces itself. Returns how many."""
    lags = _lags_by_kind(connections)
    # A transfer has the most to lose, so it stays unless transfers are what fills the server.
    transfers = [kind for kind in lags if kind and kind.is_transfer]
    are_too_many = sum(len(lags[kind]) for kind in transfers) > _SHARE_FOR_TRANSFERS * len(connections)
    kind = max(transfers if are_too_many else lags.keys() - transfers, key=lambda kind: len(lags[kind]))
    if kind is None:
        for connection in lags[kind]:
            connection.closes_after_answer = True
        return 0

    costliest = _costliest_first(lags[kind])[: 1 + int(_SHARE_DROPPED_AT_ONCE * len(connections))]
    worst = [
        connection for connection in costliest if are_too_many or lags[kind][connection] > _GRACE_SECONDS
    ]
    for connection in worst:
        connection.drop()
    return len(worst)


def free_memory(connections: Collection[Connection]) -> int:
    """Drops slow readers while too much of their answers is held in memory. Returns how many."""
    downloads = _lags_by_kind(connections)[Awaited.DOWNLOAD]
    held, dropped = sum(connection.unsent_bytes for connection in downloads), 0
    for connection in _costliest_first(downloads):
        if held > _MOST_UNSENT_BYTES and downloads[connection] > _SLOW_READER_SECONDS:
            held, dropped = held - connection.unsent_bytes, dropped + 1
            connection.drop()
    return dropped


def _lags_by_kind(connections: Collection[Connection]) -> dict[Awaited | None, dict[Connection, float]]:
    lags: dict[Awaited | None, dict[Connection, float]] = defaultdict(dict)
    for connection in connections:
        wait = connection.current_wait()
        lags[wait.awaited if wait else None][connection] = wait.lag if wait else 0
    return lags


def _costliest_first(lags: dict[Connection, float]) -> list[Connection]:
    """The slowest, of the networks that hold the most. The added second makes a new crowd count too."""
    crowds = Counter(connection.network for connection in lags)
    return sorted(lags, key=lambda each: (lags[each] + 1) * crowds[each.network], reverse=True)
