"""Prints the settings reference from the classes. `make docs` writes it to settings.md."""

import runpy
from pathlib import Path

from pydantic import BaseModel

from qharbor.launch.options import LaunchOptions
from qharbor.options import choices_of
from qharbor.runtime.registry import find_job

INTRODUCTION = """# Settings

Generated from the settings classes by `make docs`.

Each setting is a flag (`--sample-size`), a key of a `--config` file (`sample_size`) and an argument in Python.
Flags win over the config file, that over the preset, and that over the defaults. Presets and slow or billed devices
change some defaults; a run's `settings.json` holds the values that it used.

```toml
device = "fast"      # The top level holds settings and launch options for any job.

[maxcut]             # A job's own table wins over it. Paths are relative to this file.
data = "graph.csv"
layers = 2

[launch]
max_cost = 5
```"""


def section(title: str, model: type[BaseModel]) -> str:
    lines = [f"## {title}", "", "| Name | Default | Meaning |", "|---|---|---|"]
    for name, field in model.model_fields.items():
        default = "required" if field.is_required() else "" if field.default in (None, (), {}) else f"`{field.default}`"
        choices = ", ".join(f"`{choice}`" for choice in choices_of(field))
        lines.append(f"| `{name}` | {default} | {field.description}{f' One of {choices}.' if choices else ''} |")
    return "\n".join(lines)


def reference() -> str:
    stack = runpy.run_path(str(Path(__file__).parents[1] / "infra" / "units" / "settings.py"))
    jobs = [find_job(name) for name in ("qugan", "swav", "maxcut", "bench")]
    models = {f"`run {job.name}`": job.settings for job in jobs}
    models |= {f"`study {job.name}`": job.study for job in jobs if job.study}
    models |= {"Launch options": LaunchOptions, "The stack": stack["Settings"]}
    models |= {"A schedule of the stack": stack["Schedule"], "The stack's notebook": stack["Notebook"]}
    return "\n\n".join([INTRODUCTION, *(section(title, model) for title, model in models.items())]) + "\n"


if __name__ == "__main__":
    print(reference(), end="")
