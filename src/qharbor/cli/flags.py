"""Flags from settings classes. A command receives only those that were typed, so a config file can lie under them."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_origin

from cyclopts import Group, Parameter
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from qharbor.errors import InputError
from qharbor.options import choices_of, union_members

Command = TypeVar("Command", bound=Callable[..., Any])
_METAVARS = {int: "N", float: "X", Path: "PATH"}


def with_flags(**groups: type[BaseModel]) -> Callable[[Command], Command]:
    """Replace a command's `**given` with a flag for each field of the classes, under the groups' headings."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
        flags = [
            _flag(name, field, group)
            for group, model in zip(map(Group.create_ordered, groups), groups.values(), strict=True)
            for name, field in model.model_fields.items()
        ]
        names = [parameter.name for parameter in own + flags]
        if taken := [name for name in names if names.count(name) > 1]:
            raise InputError(
                f"A job's setting cannot be called {taken[0]!r}, which is a flag of the command. Rename it."
            )
        command.__signature__ = signature.replace(parameters=own + flags)  # type: ignore[attr-defined]
        command.__annotations__ |= {flag.name: flag.annotation for flag in flags}
        return command

    return decorate


def _flag(name: str, field: FieldInfo, group: Group) -> inspect.Parameter:
    """Values stay text, so that the class is the one judge of them, for flags and config files alike."""
    kinds = {get_origin(kind) or kind for kind in union_members(field.annotation)}
    kind = bool if bool in kinds else list[str] if kinds & {list, tuple, dict} else str
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    notes = [field.description or ""]
    if choices := choices_of(field):
        notes.append(f"One of {', '.join(map(str, choices))}.")
    if field.is_required() or default not in (None, False, {}, (), []) or type(default) in (int, float):
        notes.append("Required." if field.is_required() else f"Default: {default}.")
    extra: Any = {"consume_multiple": True} if kind == list[str] else {}
    if kind is not bool:
        extra["metavar"] = next((word for shown, word in _METAVARS.items() if shown in kinds), "TEXT")
    option = Parameter(help=" ".join(notes), group=group, show_default=False, negative_iterable=(), **extra)
    annotation = Annotated[kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
