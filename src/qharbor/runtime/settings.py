"""What every job's settings share, and how defaults follow from what the user gave."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field, ModelWrapValidatorHandler, TypeAdapter, ValidationError, model_validator

from qharbor.options import Options


class JobSettings(Options):
    """The base of a job's settings. Each field is an argument in Python, a flag, and a key of a config file.

    Example:
        >>> class Coins(JobSettings):
        ...     tosses: int = Field(10, ge=1, description="How many coins to toss.")
        >>> Coins(seed=1).changed(tosses=20).tosses
        20
    """

    name_or_file: ClassVar[tuple[str, ...]] = ()
    """The fields that hold a built-in name or a file's path."""
    earlier_values: ClassVar[Mapping[str, Any]] = {}
    """For fields that were added later: the values that suit a run which was begun without them."""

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
        """The values that follow from a preset or the device. What the user gave wins over them."""
        return {}

    def given(self) -> dict[str, Any]:
        """The values that the user chose, without those that `defaults` filled in."""
        return {name: getattr(self, name) for name in self.model_fields_set}

    def changed(self, **changes: Any) -> Self:
        """These settings with other values, and with the defaults that follow from those."""
        return type(self)(**self.given() | changes)

    def paths(self) -> dict[str, Path]:
        """The inputs that are set."""
        return {name: path for name in self.path_fields() if isinstance(path := getattr(self, name), Path)}

    @model_validator(mode="wrap")
    @classmethod
    def _fill_defaults(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if not isinstance(data, Mapping):
            return handler(data)
        settings = handler({**cls.defaults(dict(cls._valid_items(data))), **data})
        object.__setattr__(settings, "__pydantic_fields_set__", set(data))
        return settings

    @classmethod
    def _valid_items(cls, data: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
        """The valid items of `data` in their fields' types; full validation reports the others."""
        for name in data.keys() & cls.model_fields.keys():
            field = cls.model_fields[name]
            with suppress(ValidationError):
                yield name, TypeAdapter(field.rebuild_annotation()).validate_python(data[name])
