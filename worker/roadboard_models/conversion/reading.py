"""Reads the tensors of a detectron2 checkpoint, without running code from it.

Both of its forms are pickles, which can call whatever they name. Here they can name only containers,
PyTorch's tensors, and stand-ins for NumPy's classes that keep what they are given.
"""

import io
import pickle
import re
import resource
import warnings
import zipfile
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from roadboard.errors import RoadboardError
from roadboard.limits import MIB
from roadboard.util.problems import printable

_NUMBERS = {"f2", "f4", "f8", "i4", "i8"}
_MOST_TENSORS, _LONGEST_SIDE = 3000, 2**16
"""Far beyond any Mask2Former's. A network is laid out by these numbers before its sizes can be checked."""


class Published(NamedTuple):
    tensors: dict[str, Tensor]
    steps: int | None
    """Of its last training, where the file says."""
    trained_tensors: int | None
    """How many that training changed, where the file holds its optimizer."""


def read_checkpoint(path: Path) -> Published:
    size = path.stat().st_size
    try:
        # PyTorch's warnings advise loading it unsafely.
        with _growing_by_at_most(4 * size + 512 * MIB), warnings.catch_warnings(action="ignore"):
            content = _content(path)
            model = content.get("model", content) if isinstance(content, dict) else None
            if not (isinstance(model, dict) and model and all(map(_is_tensor, model.values()))):
                raise RoadboardError(f"{path} is not a detectron2 checkpoint: it holds no model.")
            tensors = {name.removeprefix("module."): _tensor(value) for name, value in model.items()}
    except (RoadboardError, PermissionError):
        raise
    except Exception as error:  # A damaged pickle can raise any.
        if named := re.search(r"GLOBAL (\S+)", str(error)):
            raise RoadboardError(
                f"{path} asks to run {printable(named[1], 80)}, which no checkpoint needs. Nothing was run."
            ) from None
        raise _damaged(path) from None
    # Views and repeats could make a small file unfold beyond any memory.
    if sum(tensor.numel() for tensor in tensors.values()) > size:
        raise _damaged(path)
    sides = (side for tensor in tensors.values() for side in tensor.shape)
    if len(tensors) > _MOST_TENSORS or not all(0 < side <= _LONGEST_SIDE for side in sides):
        raise RoadboardError(f"The tensors in {path} have a number or sizes that no Mask2Former has.")
    iteration = content.get("iteration")
    steps = iteration + 1 if type(iteration) is int and 0 <= iteration < 10**9 else None
    return Published(tensors, steps, _trained_tensors(content))


@contextmanager
def _growing_by_at_most(memory: int) -> Iterator[None]:
    """A few bytes of pickle can ask for any amount of memory, and in more ways than could be checked."""
    used = int(Path("/proc/self/status").read_bytes().partition(b"VmData:")[2].split()[0]) * 1024
    soft, hard = before = resource.getrlimit(resource.RLIMIT_DATA)
    limit = used + memory if soft == resource.RLIM_INFINITY else min(soft, used + memory)
    resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def _trained_tensors(content: Any) -> int | None:
    """detectron2 has kept the optimizer at each of these depths."""
    for key in ("trainer", "_trainer", "optimizer", "param_groups"):
        if isinstance(content, dict):
            content = content.get(key, content)
    if not isinstance(content, list):
        return None
    groups = [group.get("params") for group in content if isinstance(group, dict)]
    return sum(len(group) for group in groups if isinstance(group, list)) or None


def _damaged(path: Path) -> RoadboardError:
    return RoadboardError(f"{path} is damaged or incomplete, or is not a detectron2 checkpoint.")


def _content(path: Path) -> Any:
    with path.open("rb") as file:
        start = file.read(64)
        if start.lstrip().startswith(b"<"):
            raise RoadboardError(f"{path} is a web page. Download the checkpoint with a browser.")
        is_archive = start.startswith(b"PK")
        if is_archive:
            _require_whole_archive(path)
        else:
            file.seek(0)
            content = _Unpickler(file, encoding="latin1").load()
            # Before PyTorch 1.6, a .pth was several pickles, and this was the first.
            if not (isinstance(content, int) and content == torch.serialization.MAGIC_NUMBER):
                return content
    with torch.serialization.safe_globals([(stand_in, name) for name, stand_in in _NUMPY.items()]):
        return torch.load(path, "cpu", weights_only=True, mmap=is_archive)


def _require_whole_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        if inner := [name for name in names if re.search(r"(^|/)(?!data\.pkl|\._)[^/]+\.(pth|pkl)$", name)]:
            raise RoadboardError(f"{path} is a zip archive. Unpack it, and give {printable(inner[0], 200)}.")
        members = archive.infolist()
        # PyTorch compresses nothing, maps the members as they lie, and does not check their sums.
        if (
            any(member.compress_type != zipfile.ZIP_STORED for member in members)
            or sum(member.file_size for member in members) > path.stat().st_size
            or archive.testzip()
        ):
            raise _damaged(path)


class _Kept:
    """Stands for NumPy's dtypes and scalars."""

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Array(_Kept):
    """As pickle's protocols up to 4 save one."""


def _array_from_buffer(data: Any, dtype: Any, shape: Any, order: str) -> _Array:
    """As protocol 5 does."""
    array = _Array()
    array.state = (1, shape, dtype, order == "F", data)
    return array


def _is_tensor(value: Any) -> bool:
    return isinstance(value, Tensor | _Array)


def _tensor(value: Tensor | _Array) -> Tensor:
    if isinstance(value, Tensor):
        if value.layout != torch.strided or value.is_meta or value.is_quantized or value.is_complex():
            raise ValueError
        return value.detach()
    _, shape, dtype, is_fortran, data = value.state
    if (kind := dtype.arguments[0]) not in _NUMBERS:
        raise ValueError
    if isinstance(data, str):  # Python 2's bytes.
        data = data.encode("latin1")
    numbers = np.frombuffer(data, np.dtype(kind).newbyteorder(dtype.state[1])).astype(kind, copy=False)
    return torch.from_numpy(numbers.reshape(shape, order="F" if is_fortran else "C"))


_NUMPY: dict[str, Any] = {
    "numpy.dtype": _Kept,
    "numpy.ndarray": _Kept,
    **{
        f"numpy.{core}.{name}": stand_in
        for core in ("core", "_core")
        for name, stand_in in [
            ("multiarray._reconstruct", _Array),
            ("multiarray.scalar", _Kept),
            ("numeric._frombuffer", _array_from_buffer),
        ]
    },
}
_ALLOWED = _NUMPY | {
    "collections.OrderedDict": OrderedDict,
    "_codecs.encode": lambda text, _: str.encode(text, "latin1"),  # Protocol 2's bytes.
    "torch._utils._rebuild_tensor_v2": torch._utils._rebuild_tensor_v2,
    "torch.storage._load_from_bytes": lambda data: torch.load(io.BytesIO(data), "cpu", weights_only=True),
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (whole := f"{module}.{name}") not in _ALLOWED:
            raise pickle.UnpicklingError(f"GLOBAL {whole}")  # In the words of PyTorch's own refusal.
        return _ALLOWED[whole]
