"""The command tree, and how errors become exit statuses. Commands are imported only when called."""

import gc
import sys
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

import qharbor
from qharbor.catalog import JOBS
from qharbor.errors import InputError, QharborError
from qharbor.launch.child import YOUNG_OBJECTS

FOR_EACH_JOB = {
    "run": "Run a job, here or in the cloud.",
    "estimate": "Count a job's circuits, tasks, shots, time and dollars.",
    "sweep": "Run a grid of settings times seeds, and compare them in one report.",
    "study": "Repeat a source's own experiment.",
}
COMMANDS = {
    "runs:resume": "Continue a killed, stopped or failed run.",
    "runs:report": "Write one HTML page on one or more runs.",
    "graphs:routes": "Write real sea-route graphs.",
    "graphs:generate": "Write graphs from a trained QuGAN.",
    "images:predict": "Score images with a trained SwAV model.",
    "images:export": "Write a SwAV model as ONNX.",
    "history:bench": "Show benchmark history.",
    "cloud:jobs": "List, watch, cancel and fetch cloud jobs.",
    "cloud:devices": "List the devices, with their limits and prices.",
    "cloud:doctor": "Check that this machine and the AWS account are ready.",
}

app = App(
    name="qharbor",
    help="Hybrid quantum-classical training as Amazon Braket Hybrid Jobs.",
    version=qharbor.__version__,
    help_format="plaintext",
    suppress_keyboard_interrupt=False,
    default_parameter=Parameter(negative_none=()),
)
for verb, summary in FOR_EACH_JOB.items():
    group = App(name=verb, help=summary)
    app.command(group)
    for job in JOBS.values():
        if verb != "study" or job.has_study:
            group.command(f"qharbor.cli.runs:{verb}_{job.name}", name=job.name, help=job.summary)
for path, summary in COMMANDS.items():
    app.command(f"qharbor.cli.{path}", help=summary)


def execute(arguments: list[str]) -> int:
    """Run one command, and give its exit status."""
    try:
        return app(arguments, result_action="return_value", exit_on_error=False) or 0
    except CycloptsError:
        return InputError.exit_status
    except KeyboardInterrupt as interrupt:
        print(f"\nInterrupted. {interrupt}", file=sys.stderr)
        return 130
    except QharborError as error:
        print(f"Error: {error}", file=sys.stderr)
        return error.exit_status
    except BrokenPipeError:
        return 0
    except MemoryError:
        print("Error: The machine ran out of memory. Make the input smaller, or use a larger machine.", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1


def main() -> NoReturn:
    gc.set_threshold(YOUNG_OBJECTS)
    status = execute(sys.argv[1:])
    gc.freeze()  # Or Python would search every object for cycles on its way out.
    sys.exit(status)
