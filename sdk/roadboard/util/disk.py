"""Tells a full disk from other failures."""

import errno


def is_disk_full(error: BaseException | None) -> bool:
    """Also where a library has raised an error of its own in its place."""
    while error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            return True
        error = error.__cause__ or error.__context__
    return False
