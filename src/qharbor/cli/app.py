"""The command tree, and how errors become exit statuses. Commands are imported only when called."""

import gc
import inspect
import sys
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

import qharbor
from qharbor.cli.wording import as_flags
from qharbor.errors import InputError, QharborError
from qharbor.launch.child import INTERRUPTED, YOUNG_OBJECTS
from qharbor.notices import notices_to
from qharbor.runtime.interrupts import interrupts_restored

FOR_EACH_JOB = {
    "run": "Run a job, here or in the cloud.",
    "estimate": "Count a job's circuits, tasks, shots, time and dollars.",
    "sweep": "Run a grid of settings times seeds, and compare them in one report.",
    "study": "Repeat a source's own experiment.",
}
COMMANDS = {
    "runs:resume": "Continue a killed, stopped or failed run.",
    "reports:report": "Write one HTML page on one or more runs.",
    "routes:routes": "Write real sea-route graphs.",
    "generate:generate": "Write graphs from a trained QuGAN.",
    "images:predict": "Score images with a trained SwAV model.",
    "images:export": "Write a SwAV model as ONNX.",
    "history:bench": "Show benchmark history.",
    "cloud:jobs": "List, watch, cancel and fetch cloud jobs.",
    "devices:devices": "List the devices, with their limits and prices.",
    "cloud:doctor": "Check that this machine and the AWS account are ready.",
}


def build_app(arguments: list[str]) -> App:
    """The commands. Installed jobs are looked up only under the verb that `arguments` name."""
    app = App(
        name="qharbor",
        help="Hybrid quantum-classical training as Amazon Braket Hybrid Jobs.",
        version=qharbor.__version__,
        help_format="plaintext",
        suppress_keyboard_interrupt=False,
        default_parameter=Parameter(negative_none=()),
    )
    words = [argument for argument in arguments if not argument.startswith("-")]
    for verb, summary in FOR_EACH_JOB.items():
        group = App(name=verb, help=summary)
        app.command(group)
        if words[:1] == [verb]:
            from qharbor.cli.jobs import add_job_commands

            add_job_commands(group, verb, chosen=words[1] if len(words) > 1 else None)
    for path, summary in COMMANDS.items():
        app.command(f"qharbor.cli.{path}", help=summary)
    return app


def execute(arguments: list[str]) -> int:
    """Run one command, and give its exit status."""
    app: App | None = None

    def tell(text: str) -> None:
        print(as_flags(text, _flag_names(app, arguments)) if app and "`" in text else text, file=sys.stderr, flush=True)

    try:
        with notices_to(tell), interrupts_restored():
            app = build_app(arguments)
            return app(arguments, result_action="return_value", exit_on_error=False) or 0
    except CycloptsError:
        return InputError.exit_status
    except KeyboardInterrupt as interrupt:
        tell(f"\nInterrupted. {interrupt}")
        return INTERRUPTED
    except QharborError as error:
        tell(f"Error: {error}")
        return error.exit_status
    except BrokenPipeError:
        return 0
    except MemoryError:
        tell("Error: The machine ran out of memory. Make the input smaller, or use a larger machine.")
        return 1
    except OSError as error:
        tell(f"Error: {error}")
        return 1


def _flag_names(app: App, arguments: list[str]) -> set[str]:
    """The arguments that the chosen command takes as flags."""
    _, chain, _ = app.parse_commands(arguments)
    command = chain[-1].default_command
    parameters = inspect.signature(command).parameters.values() if command else ()
    return {parameter.name for parameter in parameters if parameter.kind == parameter.KEYWORD_ONLY}


def main() -> NoReturn:
    gc.set_threshold(YOUNG_OBJECTS)
    status = execute(sys.argv[1:])
    gc.freeze()  # Or Python would search every object for cycles on its way out.
    sys.exit(status)
