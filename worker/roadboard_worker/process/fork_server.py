"""A process that has imported and compiled all that jobs need, and copies itself for each of them.

It never opens a job's files, so nothing passes from one job to the next. Its standard input is a socket, on
which it first names the children that it can start. It is then told in turn to start one and to end it, and
answers with the process id and the exit status.
"""

import gc
import json
import os
import select
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from roadboard_worker.process.child import Handler, serve
from roadboard_worker.process.messages import LONGEST_MESSAGE

_POLL_SECONDS = 0.05


def serve_forks(prepare: Callable[[], object], handlers: Mapping[str, Handler]) -> None:
    """`handlers` are by the name of the module that would run each as a new interpreter."""
    worker = socket.socket(fileno=os.dup(sys.stdin.fileno()))
    _prepare_unless_left(worker, prepare)
    gc.freeze()  # Or a child's collector would touch, and so copy, all of this memory.
    with suppress(ConnectionError):
        worker.send(json.dumps(list(handlers)).encode())
        while (request := socket.recv_fds(worker, LONGEST_MESSAGE, 3))[0]:
            (module, *arguments), streams = json.loads(request[0]), request[1]
            if (child := os.fork()) == 0:
                worker.close()
                _become_child(module, handlers[module], arguments, streams)
            try:
                for stream in streams:
                    os.close(stream)
                worker.send(b"%d" % child)
                worker.recv(LONGEST_MESSAGE)
            finally:
                os.kill(child, signal.SIGKILL)
            worker.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _prepare_unless_left(worker: socket.socket, prepare: Callable[[], object]) -> None:
    is_done = threading.Event()

    def watch() -> None:
        while not is_done.wait(_POLL_SECONDS):
            if select.select([worker], [], [], 0)[0]:
                os._exit(1)

    (watcher := threading.Thread(target=watch)).start()
    try:
        prepare()
    except Exception:  # Such as on a full disk. Each job then compiles what it needs.
        traceback.print_exc()
    is_done.set()
    watcher.join()  # No thread may hold a lock during a fork.


def _become_child(module: str, handle: Handler, arguments: Sequence[str], streams: Sequence[int]) -> NoReturn:
    try:
        for number, stream in enumerate(streams):
            os.dup2(stream, number)
            os.close(stream)
        with suppress(OSError):  # For `top` and `ps`.
            Path("/proc/self/comm").write_text(module.rpartition(".")[2])
        sys.argv[1:] = arguments
        serve(handle)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)
