"""What every job's settings share: presets under the user's values, typed paths, and errors in the user's terms."""

import difflib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self, TypeVar, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    TypeAdapter,
    ValidationError,
    model_validator,
)
from pydantic.fields import FieldInfo

from qharbor.errors import InputError
from qharbor.tables import read_toml


def _check_path(value: Any) -> Any:
    if value == "":
        raise ValueError("the path is empty")
    return value


_INPUT = BeforeValidator(_check_path)
InputPath = Annotated[Path, _INPUT]
"""A file or folder that the job reads. Launchers stage it, and the job sees where it landed."""


def s3_uri(path: Path) -> str | None:
    """The S3 address that an `InputPath` stands for, if it does. `Path` folds the two slashes into one."""
    return "s3://" + "/".join(path.parts[1:]) if path.parts[:1] == ("s3:",) else None


def s3_uris(paths: dict[str, Path]) -> dict[str, str]:
    """The addresses of those named paths that are in S3."""
    return {name: uri for name, path in paths.items() if (uri := s3_uri(path))}


class Options(BaseModel):
    """Frozen, with no unknown keys. Each field becomes a flag."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class JobSettings(Options):
    headline: ClassVar[tuple[str, ...]] = ()
    """The result's keys that summaries and comparisons show."""
    curves: ClassVar[tuple[str, ...]] = ()
    """The metrics that comparisons plot."""

    name_or_file: ClassVar[tuple[str, ...]] = ()
    """The fields that hold a built-in name or a file's path."""

    seed: int = Field(0, ge=0, lt=2**32, description="Seed of every random choice.")
    device: str = Field(
        "fast",
        description="Where circuits run: fast, braket, braket-dm, a PennyLane simulator, sv1, dm1, a QPU or an ARN.",
    )
    shots: int | None = Field(None, ge=1, le=1_000_000, description="Shots for each circuit.")
    noise: float = Field(
        0.0, ge=0, le=0.75, description="Depolarising probability after each gate, on braket-dm, dm1 or default.mixed."
    )
    figures: bool = Field(True, description="Draw the report's figures.")

    @classmethod
    def defaults(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """The values that follow from the preset and the device. What the user gave wins over them."""
        return {}

    def prepared(self, folder: Path) -> Self:
        """Settings that a job can run with no network and no user code; files that they need go in `folder`."""
        return self

    @model_validator(mode="wrap")
    @classmethod
    def _fill_defaults(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(data, Mapping):
            return handler(data)
        settings = handler({**cls.defaults(dict(cls._typed(data))), **data})
        object.__setattr__(settings, "__pydantic_fields_set__", set(data))
        return settings

    @classmethod
    def _typed(cls, data: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        """The valid items of `data` in their fields' types; full validation reports the others."""
        for name in data.keys() & cls.model_fields.keys():
            field = cls.model_fields[name]
            with suppress(ValidationError):
                yield name, TypeAdapter(field.rebuild_annotation()).validate_python(data[name])

    def given(self) -> dict[str, Any]:
        """The values that the user chose, without those that presets filled in."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    def changed(self, **changes: Any) -> Self:
        """These settings with other values, and with the defaults that follow from those."""
        return build(type(self), self.given() | changes)

    @classmethod
    def path_fields(cls) -> list[str]:
        return [
            name
            for name, field in cls.model_fields.items()
            if _INPUT in field.metadata or InputPath in get_args(field.annotation)
        ]

    def paths(self) -> dict[str, Path]:
        return {name: path for name in self.path_fields() if isinstance(path := getattr(self, name), Path)}


def alternatives(annotation: Any) -> Iterator[Any]:
    """The members of a union, or the type itself."""
    if get_origin(annotation) is Annotated:
        yield from alternatives(get_args(annotation)[0])
    elif type(None) in get_args(annotation) and get_origin(annotation) is not Literal:
        for member in get_args(annotation):
            yield from alternatives(member)
    else:
        yield annotation


def choices_of(field: FieldInfo) -> list[Any]:
    """The values that a field allows, if it lists them."""
    return [value for kind in alternatives(field.annotation) if get_origin(kind) is Literal for value in get_args(kind)]


Model = TypeVar("Model", bound=BaseModel)


def build(model: type[Model], values: Mapping[str, Any]) -> Model:
    """Validate `values`, with one message that names each bad setting."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        problems: dict[str, str] = {}
        for item in error.errors():
            name = str(item["loc"][0]) if item["loc"] else ""
            problems.setdefault(name, _describe(model, name, item))
        raise InputError(" ".join(problems.values())) from None


def read_options(model: type[Model], path: Path) -> Model:
    """A TOML file whose keys are no flags."""
    values = read_toml(path)
    try:
        return build(model, values)
    except InputError as error:
        raise InputError(f"{path}: {str(error).replace('--', '')}") from None


def _describe(model: type[BaseModel], name: str, item: Mapping[str, Any]) -> str:
    flag = "--" + name.replace("_", "-")
    message = item["msg"].removeprefix("Value error, ").rstrip(".") + "."
    if not name:
        return message
    if len(item["loc"]) > 1 and item["type"] in ("missing", "extra_forbidden"):
        return f"{'.'.join(map(str, item['loc']))}: {message}"
    if item["type"] == "missing":
        return f"{flag} is required. {model.model_fields[name].description}"
    if item["type"] == "extra_forbidden":
        close = difflib.get_close_matches(name, model.model_fields, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"The settings are {', '.join(model.model_fields)}."
        return f"There is no setting {name!r}. {hint}"
    return f"{flag} {item['input']}: {message}"
