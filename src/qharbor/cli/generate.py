"""`qharbor generate`."""

from pathlib import Path
from typing import Any

from qharbor.cli.flags import with_flags
from qharbor.cli.output import asker
from qharbor.errors import Stopped
from qharbor.notices import notify
from qharbor.outputs import refuse_replacing
from qharbor.qugan.options import GenerationOptions
from qharbor.results import is_run_folder
from qharbor.runtime.folder import RunFolder


@with_flags(Graphs=GenerationOptions)
def generate(
    run: Path,
    /,
    *,
    out: Path,
    max_cost: float | None = None,
    bucket: str | None = None,
    region: str | None = None,
    **given: Any,
) -> int:
    """Write graphs from a trained QuGAN.

    Args:
        run: The run's folder.
        out: The file to write; for TSPLIB, the folder.
        max_cost: The most that a billed device may cost, in dollars.
        bucket: The S3 bucket for a billed device's results.
        region: The AWS region of sv1 or dm1. Default: your profile's.
    """
    options = GenerationOptions(**given)
    refuse_replacing(out, _inputs_of(run))

    from qharbor.launch.devices import capped_device
    from qharbor.qugan.generation import GraphStream
    from qharbor.qugan.model import Model
    from qharbor.routes.export import check_destination, export

    check_destination(out, options)
    stream = GraphStream(Model.open(run), options)
    if options.units == "nmi" and is_run_folder(run) and (data := RunFolder(run).settings["data"]):
        notify(f"If {data} held graphs and not ports, lengths are in its unit, whatever that was.")
    with capped_device(
        options.device,
        max_cost=max_cost,
        noise=options.noise,
        bucket=bucket,
        region=region,
        work=stream.work(),
        confirm=asker(),
    ) as device:
        export(out, stream.blocks(device), stream.model.architecture.ports, options)
    print(f"Wrote {stream.kept:,} graphs to {out}, and discarded {stream.discarded:,} invalid ones.")
    if stream.stopped:
        notify(stream.stopped)
        return Stopped.exit_status
    return 0


def _inputs_of(model: Path) -> list[Path]:
    """The graphs that a model was trained on may be a file that qharbor wrote."""
    data = RunFolder(model).settings.get("data") if is_run_folder(model) else None
    return [model / data] if data else []
