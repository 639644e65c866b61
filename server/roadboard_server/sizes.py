"""A size as people type it."""

import re
from typing import Annotated

from pydantic import BeforeValidator, ByteSize


def _without_commas(value: object) -> object:
    """pydantic stops at a comma or a second word, and would read "1,5 GB" as one byte."""
    if not isinstance(value, str):
        return value
    # As `readable_size` spells it. "1,500 GB" is 1.5 GB to some, but that spelling is never ours.
    text = re.sub(r"^(\d{1,3}),(\d{3}(?:\.\d)? [KMG]iB)$", r"\1\2", value.strip())
    if not re.fullmatch(r"\d*\.?\d+\s*[A-Za-z]*", text):
        raise ValueError('it must be a size with a unit and no comma, such as "5 GiB" or "1.5 GB"')
    return text


Size = Annotated[ByteSize, BeforeValidator(_without_commas)]
