"""Checked arguments. A class of options gives Python's arguments, the flags and the keys of a config file alike."""

import numbers
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from qharbor.errors import InputError, did_you_mean
from qharbor.tables import read_toml

_LONGEST_SHOWN_VALUE = 200


def _refuse_empty_path(value: Any) -> Any:
    if value == "":
        raise ValueError("the path is empty")
    return value


_INPUT_PATH_MARK = BeforeValidator(_refuse_empty_path)
InputPath = Annotated[Path, _INPUT_PATH_MARK]
"""A file or folder that is read. A launcher carries it to wherever the job runs."""


class Options(BaseModel):
    """Frozen, with no unknown keys. Bad values raise one `InputError` that names each of them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **values: Any) -> None:
        try:
            super().__init__(**values)
        except ValidationError as error:
            raise InputError(_describe(type(self), error)) from None

    # Without this mark pydantic would validate nested options through `__init__`, and so twice.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @classmethod
    def from_toml(cls, path: Path) -> Self:
        values = read_toml(path)
        try:
            return cls(**values)
        except InputError as error:
            raise InputError(f"{path}: {without_argument_marks(error)}") from None

    @classmethod
    def path_fields(cls) -> list[str]:
        """The names of the fields that are an `InputPath`."""
        return [
            name
            for name, field in cls.model_fields.items()
            if _INPUT_PATH_MARK in field.metadata or InputPath in get_args(field.annotation)
        ]


def check_seed(seed: int) -> int:
    if not (isinstance(seed, (int, numbers.Integral)) and seed >= 0):
        raise InputError(f"`seed={seed!r}`: a seed is a whole number, 0 or more.")
    return int(seed)


def check_seeds(seed: int | Sequence[int]) -> list[int]:
    """A seed of one or more parts, as NumPy's generators take it."""
    parts: Any = seed if hasattr(seed, "__len__") else [seed]
    return list(map(check_seed, parts))


def without_argument_marks(error: InputError) -> str:
    """A message about the keys of a user's file, which the command line must not show as its own flags."""
    return str(error).replace("`", "")


def union_members(annotation: Any) -> Iterator[Any]:
    """The members of an optional type, or the type itself."""
    if get_origin(annotation) is Annotated:
        yield from union_members(get_args(annotation)[0])
    elif type(None) in get_args(annotation) and get_origin(annotation) is not Literal:
        for member in get_args(annotation):
            yield from union_members(member)
    else:
        yield annotation


def choices_of(field: FieldInfo) -> list[Any]:
    """The values that a field allows, if it lists them."""
    literals = (member for member in union_members(field.annotation) if get_origin(member) is Literal)
    return [value for literal in literals for value in get_args(literal)]


def _describe(options: type[Options], error: ValidationError) -> str:
    """The first problem of each field."""
    sentences: dict[str, str] = {}
    for problem in error.errors():
        name = str(problem["loc"][0]) if problem["loc"] else ""
        sentences.setdefault(name, _describe_problem(options, name, problem))
    return " ".join(sentences.values())


def _describe_problem(options: type[Options], name: str, problem: Mapping[str, Any]) -> str:
    message = problem["msg"].removeprefix("Value error, ").rstrip(".") + "."
    if not name:
        return message
    if len(problem["loc"]) > 1 and problem["type"] in ("missing", "extra_forbidden"):
        return f"{'.'.join(map(str, problem['loc']))}: {message}"
    if problem["type"] == "missing":
        return f"`{name}` is required. {options.model_fields[name].description or ''}".strip()
    if problem["type"] == "extra_forbidden":
        known = options.model_fields
        return f"There is no setting {name!r}. " + did_you_mean(name, known, f"The settings are {', '.join(known)}.")
    value = repr(problem["input"])
    is_short = len(value) <= _LONGEST_SHOWN_VALUE and "\n" not in value
    return f"`{name}={value}`: {message}" if is_short else f"`{name}`: {message}"
