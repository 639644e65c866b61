"""Tables that a browser saves as files."""

from fastapi import Response


class CsvResponse(Response):
    media_type = "text/csv"


def csv_download(text: str, name: str) -> CsvResponse:
    return CsvResponse(text, headers={"Content-Disposition": f'attachment; filename="{name}.csv"'})
