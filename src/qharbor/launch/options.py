"""Where and within which limits a job runs."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Literal, Self, TypedDict, TypeVar

from pydantic import Field, field_validator

from qharbor.options import Options

Place = Literal["local", "braket", "sagemaker"]
Function = TypeVar("Function", bound=Callable[..., Any])


class LaunchOptions(Options):
    on: Place = Field("local", description="Where the script runs.")
    max_cost: float | None = Field(None, ge=0, description="The most that may be spent, in US dollars.")
    time_limit: float | None = Field(
        None, gt=0, le=7_000, description="Minutes of work after which the job stops. In the cloud, from the estimate."
    )
    bucket: str | None = Field(
        None, pattern=r"^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$", description="The S3 bucket's name. Default: the stack's."
    )
    role: str | None = Field(None, description="The ARN of the job's role. Default: the stack's.")
    region: str | None = Field(
        None, pattern=r"^[a-z]{2}(-[a-z]+)+-\d$", description="The AWS region. Default: the QPU's, or your profile's."
    )
    instance: str | None = Field(None, description="The instance type. Default: the smallest that fits.")
    instances: int = Field(1, ge=1, le=8, description="On SageMaker, the instances that share a distributed job.")
    spot: bool = Field(False, description="On SageMaker, use spot capacity.")
    image: str | None = Field(None, description="The container image. Default: Braket's PyTorch image.")
    reservation: str | None = Field(None, description="The ARN of a device reservation.")
    tags: dict[str, str] = Field({}, max_length=45, description="Tags for the cloud job, as KEY=VALUE.")

    @property
    def limit_seconds(self) -> float | None:
        return None if self.time_limit is None else 60 * self.time_limit

    def with_cap(self, max_cost: float) -> Self:
        return self.model_copy(update={"max_cost": max_cost})

    @field_validator("tags", mode="before")
    @classmethod
    def _pairs(cls, tags: Any) -> Any:
        if isinstance(tags, list):
            if not all("=" in str(tag) for tag in tags):
                raise ValueError("write each tag as KEY=VALUE")
            return dict(tag.split("=", 1) for tag in tags)
        return tags


class LaunchArguments(TypedDict, total=False):
    """`LaunchOptions` as keyword arguments, for type checkers."""

    on: Place
    max_cost: float | None
    time_limit: float | None
    bucket: str | None
    role: str | None
    region: str | None
    instance: str | None
    instances: int
    spot: bool
    image: str | None
    reservation: str | None
    tags: dict[str, str]


def takes_launch_options(**defaults: Any) -> Callable[[Function], Function]:
    """Spell out a function's `**launch_options`, one by one, in its signature and in its docstring."""

    def spell_out(function: Function) -> Function:
        signature = inspect.signature(function)
        fields = LaunchOptions.model_fields
        keywords = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=defaults.get(name, each.default),
                annotation=each.annotation,
            )
            for name, each in fields.items()
        ]
        others = [parameter for parameter in signature.parameters.values() if parameter.name != "launch_options"]
        ordered = sorted([*others, *keywords], key=lambda parameter: parameter.kind)
        function.__signature__ = signature.replace(parameters=ordered)  # type: ignore[attr-defined]
        described = "\n        ".join(f"{name}: {each.description}" for name, each in fields.items())
        function.__doc__ = (function.__doc__ or "").replace("{launch options}", described)
        return function

    return spell_out


def split_options(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A job's settings and the launch options, from one mapping of both."""
    launch = {name: value for name, value in values.items() if name in LaunchOptions.model_fields}
    return {name: value for name, value in values.items() if name not in launch}, launch
