"""A split's classes, by their values in the red channel."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from roadboard.tracks.stq.class_set import ClassSet

VOID_NAME = "void"
_VOID_COLOUR = "#101418"


@dataclass(frozen=True)
class LabelClass:
    value: int
    name: str
    is_thing: bool
    colour: str


@dataclass(frozen=True)
class Classes:
    labelled: tuple[LabelClass, ...]
    """All but void, in ascending order of value."""
    void: int

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> "Classes":
        return cls(tuple(LabelClass(**each) for each in settings["classes"]), settings["void"])

    def to_settings(self) -> dict[str, Any]:
        return {"classes": list(map(asdict, self.labelled)), "void": self.void}

    @property
    def in_kernel_order(self) -> list[LabelClass]:
        """Void comes first, whatever its value."""
        return [LabelClass(self.void, VOID_NAME, False, _VOID_COLOUR), *self.labelled]

    def class_set(self) -> ClassSet:
        ordered = self.in_kernel_order
        things = [number for number, each in enumerate(ordered) if each.is_thing]
        return ClassSet([each.name for each in ordered], things, [each.colour for each in ordered])

    def values_text(self) -> str:
        """Such as "0 to 18, 20"."""
        values = {each.value for each in self.labelled}
        firsts = sorted(value for value in values if value - 1 not in values)
        lasts = sorted(value for value in values if value + 1 not in values)
        return ", ".join(f"{a} to {b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True))


# Cityscapes' training classes, in its colours.
_KITTI_STEP_COLOURS = {
    "road": "#804080",
    "sidewalk": "#f423e8",
    "building": "#464646",
    "wall": "#66669c",
    "fence": "#be9999",
    "pole": "#999999",
    "traffic light": "#faaa1e",
    "traffic sign": "#dcdc00",
    "vegetation": "#6b8e23",
    "terrain": "#98fb98",
    "sky": "#4682b4",
    "person": "#dc143c",
    "rider": "#ff0000",
    "car": "#00008e",
    "truck": "#000046",
    "bus": "#003c64",
    "train": "#005064",
    "motorcycle": "#0000e6",
    "bicycle": "#770b20",
}
KITTI_STEP = Classes(
    tuple(
        LabelClass(value, name, name in ("person", "car"), colour)
        for value, (name, colour) in enumerate(_KITTI_STEP_COLOURS.items())
    ),
    void=255,
)
