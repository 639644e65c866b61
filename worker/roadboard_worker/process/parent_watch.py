"""Lets a process end with its parent, even one that was killed outright."""

import os
import sys
import threading
from collections.abc import Callable


def when_parent_ends(action: Callable[[], object], on_input: Callable[[], object] = lambda: None) -> None:
    """The parent must hold the other end of this process's standard input, on which it may send a byte."""

    def watch() -> None:
        # Unbuffered: a thread that blocks in `sys.stdin` aborts the interpreter's exit.
        while os.read(sys.stdin.fileno(), 1):
            on_input()
        action()

    threading.Thread(target=watch, name="parent watch", daemon=True).start()
