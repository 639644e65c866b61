"""Opens the site for the commands that need the server extra."""

from __future__ import annotations

import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from roadboard import RoadboardError

if TYPE_CHECKING:
    from roadboard_server.settings import Settings
    from roadboard_server.site import Site


@contextmanager
def lasting_objects() -> Iterator[None]:
    """For making what lives as long as the process, which the garbage collector need never look through."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def configured_settings() -> Settings:
    try:
        with lasting_objects():
            import roadboard_server.startup  # noqa: F401
        from roadboard_server.settings import load_settings
    except ModuleNotFoundError as error:
        raise RoadboardError(
            f"This command needs the server extra ({error.name} is missing). "
            'In Roadboard\'s folder, run: pip install ".[server]"'
        ) from None
    # A folder that was made beforehand, such as a mount point, may be open to all.
    os.umask(os.umask(0) | 0o007)
    return load_settings()


@contextmanager
def configured_site(
    default_data_dir: Path | None = None, log_level: int = logging.WARNING, processes: int | None = None
) -> Iterator[Site]:
    settings = configured_settings()
    if processes:
        settings = settings.model_copy(update={"processes": processes})
    from sqlalchemy.exc import OperationalError

    from roadboard_server.logs import start_logging
    from roadboard_server.startup import open_site
    from roadboard_server.storage.base import StoreUnreachable

    is_placed = "data_dir" in settings.model_fields_set
    if default_data_dir and not is_placed:
        settings = settings.model_copy(update={"data_dir": default_data_dir.resolve()})
    elif not (is_placed or settings.database_url or settings.data_dir.exists()):
        print(
            f"Starting a new site in {settings.data_dir}. ROADBOARD_DATA_DIR names another.", file=sys.stderr
        )
    start_logging(log_level, settings.log_format)
    try:
        with closing(open_site(settings)) as site:
            yield site
    except (OperationalError, StoreUnreachable) as error:
        raise RoadboardError(str(getattr(error, "orig", error))) from error
