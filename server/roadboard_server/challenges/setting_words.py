"""A setting's value as the audit log tells it."""

from collections.abc import Mapping
from datetime import datetime

from pydantic import BaseModel

from roadboard.limits import readable_size
from roadboard_server.times import readable_time


def spelled(key: str, value: object) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int() if key.endswith("_upload_size"):
            return readable_size(value)
        case float():
            return f"{value:g}"
        case datetime():
            return readable_time(value)
        case None | "" | []:
            return "none"
        case BaseModel() | Mapping():
            given = {name: each for name, each in dict(value).items() if each is not None}
            return f"({', '.join(f'{name} {spelled(name, each)}' for name, each in given.items())})"
        case list():
            return ", ".join(spelled(key, each) for each in value)
    return str(value)
