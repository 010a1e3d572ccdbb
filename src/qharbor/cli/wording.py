"""Messages name Python's arguments, in backticks. Here they become the flags that the user can type."""

import ast
import re
from collections.abc import Collection

_ARGUMENT = re.compile(r"`(?P<name>[a-z][a-z0-9_]*)(?:=(?P<value>[^`]*))?`")


def as_flags(text: str, flag_names: Collection[str]) -> str:
    """`sample_size=8` becomes --sample-size 8, and `entangle=False` --no-entangle. Other names stay as they are."""

    def as_flag(match: re.Match[str]) -> str:
        if match["name"] not in flag_names:
            return match[0]
        flag = match["name"].replace("_", "-")
        if match["value"] in (None, "True"):
            return f"--{flag}"
        return f"--no-{flag}" if match["value"] == "False" else f"--{flag} {_as_typed(match['value'])}"

    return _ARGUMENT.sub(as_flag, text)


def _as_typed(literal: str) -> str:
    try:
        value = ast.literal_eval(literal)
    except (SyntaxError, ValueError):
        return literal
    text = " ".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    return text if text and text.isprintable() else literal
