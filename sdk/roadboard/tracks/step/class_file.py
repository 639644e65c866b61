"""Reads the file of `--classes`. docs/step.md describes it."""

import colorsys
import re
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from roadboard import limits
from roadboard.errors import InvalidLabels
from roadboard.plain_text import one_line
from roadboard.tracks.step.classes import KITTI_STEP, VOID_NAME, Classes, LabelClass
from roadboard.util.problems import printable

_KEYS = ("names", "things", "void", "colours")
_LONGEST_NAME = 100
_LARGEST_FILE = limits.MIB
_GOLDEN_ANGLE = 0.381966


class _Mistake(Exception):
    pass


def read_classes(given: object) -> Classes:
    """From the path of a TOML file, or a mapping with the same keys. Raises InvalidLabels."""
    if isinstance(given, str | PathLike):
        source, table = str(given), _read_toml(Path(given))
    elif isinstance(given, Mapping):
        source, table = "The classes setting", given
    else:
        raise InvalidLabels("The classes setting must be the path of a TOML file, or a dict of its keys.")
    try:
        return _classes(table)
    except _Mistake as mistake:
        raise InvalidLabels(f"{source} is not valid: {mistake}") from None


def _read_toml(path: Path) -> Mapping[str, Any]:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise InvalidLabels(f"{path} is over the limit of {limits.readable_size(_LARGEST_FILE)}.")
        text = path.read_text("utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        raise InvalidLabels(f"The classes file {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InvalidLabels(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        # Quoting the line shows an invisible character, such as a no-break space, as a question mark.
        lines = [
            text.split("\n")[int(number) - 1]
            for number in re.findall(r"at line (\d+), column \d+\)$", str(error))
        ]
        raise InvalidLabels(
            ": ".join([f"{path} is not valid TOML: {error}", *map(printable, lines)])
        ) from None


def _classes(table: Mapping[str, Any]) -> Classes:
    for key in table:
        if key not in _KEYS:
            raise _Mistake(f"it has the unknown key {_shown(key)}. The keys are {', '.join(_KEYS)}.")
    void = _value(table.get("void", KITTI_STEP.void), "void")
    listed = _names(table.get("names"), void)
    names = {value: name for value, name in sorted(listed.items()) if value != void}
    things = _things(table.get("things"), listed, void)
    colours = _colours(table.get("colours", {}), listed)
    labelled = (
        LabelClass(value, name, value in things, colours.get(value) or _default_colour(value, name))
        for value, name in names.items()
    )
    return Classes(tuple(labelled), void)


def _names(given: object, void: int) -> dict[int, str]:
    """By value, in the file's order. Void may be among them."""
    if not given or not isinstance(given, list | tuple | Mapping):
        raise _Mistake('it needs a list of names, such as names = ["road", "car"].')
    names: dict[int, str] = {}
    for key, text in given.items() if isinstance(given, Mapping) else enumerate(given):
        if key in _KEYS:
            raise _Mistake(f"{key} stands under [names], and so is a part of it. Move it above that line.")
        value = _value(int(key) if re.fullmatch("[0-9]{1,3}", str(key)) else key, "a class's value in names")
        name = one_line(text) if isinstance(text, str) else ""
        if not 0 < len(name) <= _LONGEST_NAME:
            rule = f"text in quotes, of 1 to {_LONGEST_NAME} characters"
            raise _Mistake(f"the name of class {value} must be {rule}, not {_shown(text)}.")
        if name in names.values():
            raise _Mistake(f"two classes have the name {_shown(name)}.")
        if value in names:
            raise _Mistake(f"two classes have the value {value}.")
        if name.lower() == VOID_NAME and value != void:
            raise _Mistake(
                f"class {value} is named {name}, but void is {void}. Set void, or rename the class."
            )
        names[value] = name
    return names


def _things(given: object, names: Mapping[int, str], void: int) -> set[int]:
    if not given or not isinstance(given, list | tuple):
        raise _Mistake('it needs a list of the classes that are tracked, such as things = ["car"].')
    things = {_class_value(each, names, "things") for each in given}
    if void in things:
        raise _Mistake(f"class {void} is void, and so cannot be one of the things.")
    return things


def _colours(given: object, names: Mapping[int, str]) -> dict[int, str]:
    if isinstance(given, Mapping):
        return {_class_value(name, names, "colours"): _colour(colour) for name, colour in given.items()}
    if not isinstance(given, list | tuple):
        raise _Mistake(
            'colours must be a list in the order of names, or a table such as { car = "#00008e" }.'
        )
    if len(given) != len(names):
        raise _Mistake(f"it has {len(names)} names, but {len(given)} colours.")
    return dict(zip(names, map(_colour, given), strict=True))


def _class_value(given: object, names: Mapping[int, str], key: str) -> int:
    """Of a class that is given by its name or its value."""
    for value, name in names.items():
        if (one_line(given) == name) if isinstance(given, str) else (_is_byte(given) and given == value):
            return value
    raise _Mistake(f"{key} has {_shown(given)}, which is neither the name nor the value of a class.")


def _colour(given: object) -> str:
    if isinstance(given, str) and re.fullmatch("#[0-9a-fA-F]{6}", given):
        return given.lower()
    if isinstance(given, list | tuple) and len(given) == 3 and all(map(_is_byte, given)):
        return f"#{bytes(given).hex()}"
    raise _Mistake(f'the colour {_shown(given)} is neither "#rrggbb" nor [red, green, blue] from 0 to 255.')


def _default_colour(value: int, name: str) -> str:
    for known in KITTI_STEP.labelled:
        if known.name == name:
            return known.colour
    shades = colorsys.hsv_to_rgb(value * _GOLDEN_ANGLE % 1, 0.65, (0.9, 0.65)[value % 2])
    return _colour([round(255 * shade) for shade in shades])


def _value(given: Any, what: str) -> int:
    if not _is_byte(given):
        raise _Mistake(f"{what} must be a whole number from 0 to 255, not {_shown(given)}.")
    return int(given)


def _is_byte(given: object) -> bool:
    return type(given) is int and 0 <= given <= 255


def _shown(given: object) -> str:
    return printable(f'"{given}"' if isinstance(given, str) else str(given), _LONGEST_NAME)
