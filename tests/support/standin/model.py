"""Botocore's model of a request as a JSON schema, so that the stand-in shares no checking code with qharbor."""

from functools import cache

import botocore.session
import jsonschema

TYPES = {"structure": "object", "map": "object", "list": "array", "long": "integer", "double": "number"}
LIMITS = {"string": "{}Length", "list": "{}Items", "map": "{}Properties"}


class Refusal(Exception):
    def __init__(self, code, message, status=400):
        self.code, self.message, self.status = code, message, status


@cache
def service_model(service):
    return botocore.session.get_session().get_service_model(service)


def schema_of(shape, value):
    """Only as deep as `value` goes, since SageMaker's shapes are very many."""
    rules, kind = shape.metadata, shape.type_name
    schema = {"type": TYPES.get(kind, kind)}
    schema |= {LIMITS.get(kind, "{}imum").format(end): rules[end] for end in ("min", "max") if end in rules}
    if "enum" in rules:
        schema["enum"] = rules["enum"]
    if "pattern" in rules and r"\p{" not in rules["pattern"]:
        schema["pattern"] = rf"^(?:{rules['pattern']})\Z"
    if kind == "structure" and isinstance(value, dict):
        members = {name: schema_of(shape.members[name], value[name]) for name in value if name in shape.members}
        schema |= {"properties": members, "required": shape.required_members, "additionalProperties": False}
    elif kind == "list" and isinstance(value, list):
        schema["prefixItems"] = [schema_of(shape.member, item) for item in value]
    elif kind == "map":
        schema |= {"propertyNames": schema_of(shape.key, ""), "additionalProperties": schema_of(shape.value, "")}
    return schema


def check(service, operation, request):
    schema = schema_of(service_model(service).operation_model(operation).input_shape, request)
    for error in jsonschema.Draft202012Validator(schema).iter_errors(request):
        raise Refusal("ValidationException", f"Invalid request body: {error.json_path}: {error.message[:200]}")
