"""Checks a request against botocore's model. Botocore itself skips maxima, patterns and enums."""

import re
from collections.abc import Iterator
from typing import Any

import botocore.session
from botocore.validate import ParamValidator

from qharbor.errors import InputError


def validate(service: str, operation: str, request: dict[str, Any]) -> None:
    shape = botocore.session.get_session().get_service_model(service).operation_model(operation).input_shape
    basics = ParamValidator().validate(request, shape)
    problem = basics.generate_report() if basics.has_errors() else next(_problems(request, shape, operation), None)
    if problem:
        raise InputError(f"AWS would refuse this request. {problem}.")


def _problems(value: Any, shape: Any, path: str) -> Iterator[str]:
    rules = shape.metadata
    is_number = isinstance(value, int | float)
    if "max" in rules and (value if is_number else len(value)) > rules["max"]:
        yield f"{path} is {value if is_number else f'{len(value)} long'}, and the most is {rules['max']}"
    if "enum" in rules and value not in rules["enum"]:
        yield f"{path} is {value!r}, and must be one of {', '.join(rules['enum'])}"
    # Python has no \p{...} classes, which only SageMaker's tags use; the service checks those.
    if "pattern" in rules and r"\p{" not in rules["pattern"] and not re.fullmatch(rules["pattern"], value):
        yield f"{path} is {value!r}, and must match {rules['pattern']}"
    if shape.type_name == "structure":
        for name, member in value.items():
            yield from _problems(member, shape.members[name], f"{path}.{name}")
    elif shape.type_name == "list":
        for index, member in enumerate(value):
            yield from _problems(member, shape.member, f"{path}[{index}]")
    elif shape.type_name == "map":
        for key, member in value.items():
            yield from _problems(key, shape.key, f"A key of {path}")
            yield from _problems(member, shape.value, f"{path}.{key}")
