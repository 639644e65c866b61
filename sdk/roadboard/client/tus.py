"""Sends a file by tus. The site keeps the state, so a later run goes on where this one was cut off."""

import base64
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import httpx

from roadboard.client.connection import Connection
from roadboard.errors import RoadboardError, SiteError
from roadboard.limits import MIB
from roadboard.util.parallel import Progress

_REQUEST_BYTES = 64 * MIB
_TUS = {"Tus-Resumable": "1.0.0"}


def unfinished_upload(connection: Connection, split_path: str, sha256: str) -> dict[str, Any] | None:
    same = [
        upload
        for upload in connection.json("GET", f"{split_path}/uploads")["uploads"]
        if upload["sha256"] == sha256
    ]
    return max(same, key=lambda upload: upload["offset"], default=None)


def begin_upload(connection: Connection, split_path: str, size: int, values: Mapping[str, object]) -> str:
    metadata = ",".join(
        f"{key} {base64.b64encode(str(value).encode()).decode()}" for key, value in values.items()
    )
    headers = _TUS | {"Upload-Length": str(size), "Upload-Metadata": metadata}
    return (
        connection.request("POST", f"{split_path}/uploads", headers=headers)
        .headers["Location"]
        .rpartition("/")[2]
    )


def send_rest(connection: Connection, upload_id: str, file: Path, size: int, progress: Progress) -> None:
    path = f"/uploads/{upload_id}"

    def blocks(start: int, end: int) -> Iterator[bytes]:
        with file.open("rb") as source:
            source.seek(start)
            while start < end:
                if not (block := source.read(min(MIB, end - start))):
                    raise RoadboardError(f"{file} has changed during its upload.")
                yield block
                start += len(block)
                progress(start / size)

    def send_a_part() -> int:
        offset = int(connection.request("HEAD", path, headers=_TUS).headers["Upload-Offset"])
        if offset == size:
            return offset
        end = min(size, offset + _REQUEST_BYTES)
        headers = _TUS | {
            "Content-Type": "application/offset+octet-stream",
            "Content-Length": str(end - offset),
            "Upload-Offset": str(offset),
        }
        return int(
            connection.request("PATCH", path, headers=headers, content=blocks(offset, end)).headers[
                "Upload-Offset"
            ]
        )

    while True:
        try:
            if connection.with_retries(send_a_part) == size:
                return progress(1)
        except SiteError as error:
            if error.status in (httpx.codes.GONE, httpx.codes.NOT_FOUND):  # An answer to HEAD has no words.
                if (upload := connection.json("GET", path))["submission_id"]:
                    return progress(1)
                raise SiteError(upload["refusal"] or str(error), error.status) from None
            if error.status != httpx.codes.CONFLICT:  # An earlier request's last bytes came late.
                raise
