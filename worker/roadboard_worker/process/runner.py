"""Runs a job's child process under a time limit and a heartbeat."""

import json
import os
import pickle
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, Protocol, TypeVar

from pydantic import TypeAdapter

from roadboard_worker.process.launching import ForkServer, Process, spawn
from roadboard_worker.process.messages import REQUEST_FILE, Failure, Progress, Request

_LOG_TAIL_BYTES = 4000

Answer = TypeVar("Answer")


class InChild(Protocol):
    def __call__(self, request: Request, *kinds: type[Answer]) -> Answer:
        """The child's answer, which must be of one of the kinds. A job's requests share one process."""


class ChildFailed(Exception):
    """It raised an exception, crashed or was killed."""


class ChildTimedOut(ChildFailed):
    pass


class ChildMetFullDisk(ChildFailed):
    pass


class ChildLacksTrack(ChildFailed):
    """Its package was removed or broken after the worker started, as during an upgrade."""


class ChildAbandoned(Exception):
    """It was stopped because the heartbeat said so."""


class Child:
    """`python -m module`, which takes requests until it is closed. They share the time limit."""

    def __init__(
        self, module: str, folder: Path, time_limit: float, memory_limit: int, forks: ForkServer | None = None
    ) -> None:
        self._folder, self._log_path = folder, folder / "stderr.log"
        self._time_limit, self._deadline = time_limit, time.monotonic() + time_limit
        with ExitStack() as ours, ExitStack() as theirs:
            log = theirs.enter_context(self._log_path.open("wb"))
            (their_input, self._input), (output, their_output) = os.pipe(), os.pipe()
            theirs.callback(os.close, their_input)
            theirs.callback(os.close, their_output)
            ours.callback(os.close, self._input)
            lines = ours.enter_context(os.fdopen(output, "rb"))
            launch = module, [str(folder), str(int(memory_limit))], [their_input, their_output, log.fileno()]
            self._process: Process = (forks and forks.fork(*launch)) or spawn(*launch)
            ours.pop_all()
        self._output = _OutputReader(lines)

    def ask(
        self,
        request: Request,
        kinds: Sequence[type[Answer]],
        beat_seconds: float,
        heartbeat: Callable[[float], bool],
    ) -> Answer:
        """`heartbeat` gets the progress, and returns whether to go on."""
        (self._folder / REQUEST_FILE).write_bytes(pickle.dumps(request))
        with suppress(BrokenPipeError):  # Its exit status says more.
            os.write(self._input, b"\n")
        while (line := self._output.next_line(beat_seconds)) is None:
            if not heartbeat(self._output.progress):
                raise ChildAbandoned
            if time.monotonic() > self._deadline:
                raise ChildTimedOut(f"It ran past the time limit of {self._time_limit:g} s.")
        if not line.endswith(b"\n"):
            status, tail = self._process.wait(), self._log_path.read_bytes()[-_LOG_TAIL_BYTES:]
            raise ChildFailed(f"It exited with status {status}.\n{tail.decode(errors='replace')}".strip())
        return decode(line, kinds)

    def close(self) -> None:
        self._process.kill()
        os.close(self._input)
        self._process.wait()
        self._output.join()


def decode(line: bytes | str, kinds: Sequence[type[Answer]]) -> Answer:
    """Raises ChildFailed for a Failure."""
    name, values = json.loads(line)
    by_name: dict[str, Any] = {kind.__name__: kind for kind in (*kinds, Failure)}
    answer: Answer | Failure = TypeAdapter(by_name[name]).validate_python(values)
    if isinstance(answer, Failure):
        failed = ChildLacksTrack if answer.lacks_track else ChildFailed
        raise (ChildMetFullDisk if answer.is_disk_full else failed)(
            answer.traceback[-_LOG_TAIL_BYTES:].strip()
        )
    return answer


class _OutputReader(threading.Thread):
    _PROGRESS = json.dumps([Progress.__name__]).encode()[:-1]

    def __init__(self, lines: IO[bytes]) -> None:
        super().__init__(daemon=True)
        self.progress = 0.0
        self._lines = lines
        self._answers: SimpleQueue[bytes] = SimpleQueue()
        self.start()

    def run(self) -> None:
        for line in self._lines:
            if line.startswith(self._PROGRESS) and line.endswith(b"\n"):
                self.progress = Progress(**json.loads(line)[1]).fraction
            else:
                self._answers.put(line)
        self._lines.close()
        self._answers.put(b"")

    def next_line(self, seconds: float) -> bytes | None:
        """None if there is none in that time. One without its end means that the child has ended."""
        with suppress(Empty):
            return self._answers.get(timeout=seconds)
        return None
