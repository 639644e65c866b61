"""Log lines as text or JSON. A line about a submission carries its id."""

import json
import logging
import re
from datetime import UTC, datetime

from roadboard_server.accounts.tokens import SECRET_PATTERN

_FIELDS = ("submission_id", "job_id", "attempt", "worker")
_CALLBACK_QUERY = re.compile(r"(?<=/callback\?)\S+")
"""A sign-in provider's code and state."""


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        fields = {name: getattr(record, name) for name in _FIELDS if hasattr(record, name)}
        # Invitations and password links hold a secret in their path.
        message = SECRET_PATTERN.sub("[secret]", super().format(record))
        message = _CALLBACK_QUERY.sub("[secret]", message)
        if self._as_json:
            head = {"time": time, "level": record.levelname, "logger": record.name, "message": message}
            return json.dumps(head | fields)
        first, newline, rest = message.partition("\n")
        return (
            " ".join([time, record.levelname, first, *(f"{k}={v}" for k, v in fields.items())])
            + newline
            + rest
        )


def start_logging(level: int, log_format: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(log_format == "json"))
    logging.basicConfig(level=level, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for chatty in ("alembic", "authlib", "celery", "httpx2", "kombu"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
