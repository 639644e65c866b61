"""The tokens that `roadboard login` keeps. Each is sent only to its own site."""

import json
import os
from pathlib import Path
from tempfile import NamedTemporaryFile

from roadboard.client.connection import site_address
from roadboard.errors import RoadboardError

URL_VARIABLE = "ROADBOARD_URL"
TOKEN_VARIABLE = "ROADBOARD_TOKEN"


def credentials_path() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "roadboard", "tokens.json")


def remember(url: str, token: str) -> None:
    """The last site in the file is the default one."""
    path, others = credentials_path(), {site: kept for site, kept in _stored().items() if site != url}
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile("w", dir=path.parent, delete=False) as file:  # For its owner only.
        json.dump({**others, url: token}, file, indent=2)
    Path(file.name).replace(path)


def find_login(url: str | None) -> tuple[str, str | None]:
    """The site to use, and its token if there is one."""
    stored = _stored()
    default = os.environ.get(URL_VARIABLE) or next(reversed(stored), None)
    if not (chosen := url or default):
        raise RoadboardError("No site is known. Run `roadboard login URL` first.")
    address = site_address(chosen)
    is_default = default is None or site_address(default) == address
    return address, (os.environ.get(TOKEN_VARIABLE, "").strip() if is_default else None) or stored.get(
        address
    )


def _stored() -> dict[str, str]:
    path = credentials_path()
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError):
        raise RoadboardError(f"{path} is damaged. Delete it, and log in again.") from None
