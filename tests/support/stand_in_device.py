"""A second device that computes on the CPU and has CUDA's rules about where a tensor may be used.

It shows that data is moved where it must be. It says nothing of CUDA's kernels, speed or memory.
"""

from weakref import WeakSet

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

PLACE = torch.device("cpu", 1)
_CROSSING = {"copy_", "_has_compatible_shallow_copy_type", "__set__"}
_READING = {"cpu", "item", "tolist", "__bool__", "__int__", "__float__", "__index__"}
_SIZED_BY_VALUES = {"nonzero", "unique", "masked_select", "bincount"}


class WrongDevice(AssertionError):
    pass


def _tensors_in(values):
    """Many times as fast as `tree_leaves`."""
    for value in values:
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple):
            yield from _tensors_in(value)


class StandInDevice(TorchFunctionMode):
    """While it is entered, in this thread, tensors can be put on `PLACE`."""

    def __init__(self):
        super().__init__()
        self._storages = WeakSet()
        self.calls = 0
        self.waits = []
        """The calls for which the host would have had to wait for the device's results."""

    def holds(self, tensor):
        return tensor.untyped_storage() in self._storages

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, function.__name__
        tensors = list(_tensors_in((*args, *kwargs.values())))
        is_there = any(map(self.holds, tensors))
        if is_there and function == Tensor.device.__get__:
            return PLACE
        if is_there and name in ("numpy", "__array__"):
            raise WrongDevice("NumPy cannot read the device's memory")
        is_masking = name == "__getitem__" and any(each.dtype == torch.bool for each in tensors[1:])
        if is_there and (name in _READING | _SIZED_BY_VALUES or is_masking):
            self.waits.append(name)
        goal = self._goal(name, args, kwargs)
        if goal is None and is_there and name not in _CROSSING:
            # An index and a single number may come from the CPU.
            operands = [args[0], *args[2:]] if name in ("__getitem__", "__setitem__") else tensors
            if any(isinstance(each, Tensor) and each.ndim and not self.holds(each) for each in operands):
                raise WrongDevice(f"{name} has tensors on two devices")
        result = function(*args, **kwargs)
        if name in _CROSSING:
            return result
        ends_there = is_there if goal is None else goal == PLACE
        if goal is not None and isinstance(result, Tensor) and tensors and self.holds(result) != ends_there:
            result = result.clone()
        if ends_there:
            self.calls += 1
            self._storages.update(each.untyped_storage() for each in _tensors_in([result]))
        return result

    def _goal(self, name, args, kwargs):
        """The device that a call asks for."""
        if name == "cpu":
            return torch.device("cpu")
        for asked in (kwargs.get("device"), *(args[1:] if name in ("to", "type_as") else ())):
            if isinstance(asked, Tensor):
                return PLACE if self.holds(asked) else torch.device("cpu")
            if isinstance(asked, str | torch.device):
                return torch.device(asked)
        return None
