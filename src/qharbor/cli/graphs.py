"""`routes` and `generate`."""

from pathlib import Path
from typing import Any

from qharbor.cli.flags import with_flags
from qharbor.errors import Stopped
from qharbor.files import refuse_replacing
from qharbor.qugan.options import Generation
from qharbor.routes.options import Output, RouteOptions
from qharbor.runs.console import warn
from qharbor.runs.folder import RunFolder
from qharbor.runs.settings import build


@with_flags(Ports=RouteOptions, Output=Output)
def routes(*, out: Path, **given: Any) -> None:
    """Write real sea-route graphs.

    Parameters
    ----------
    out
        The file to write; for TSPLIB, the folder.
    """
    output = build(Output, {name: given.pop(name) for name in Output.model_fields if name in given})
    options = build(RouteOptions, given)
    refuse_replacing(out, [options.data])

    from qharbor.routes.datasets import write_routes

    write_routes(out, options, output)
    print(f"Wrote {output.count:,} graphs to {out}.")


@with_flags(Graphs=Generation)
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

    Parameters
    ----------
    run
        The run's folder.
    out
        The file to write; for TSPLIB, the folder.
    max_cost
        The most that a billed device may cost, in dollars.
    bucket
        The S3 bucket for a billed device's results.
    region
        The AWS region of sv1 or dm1. Default: your profile's.
    """
    options = build(Generation, given)
    refuse_replacing(out, RunFolder(run).sources())

    from qharbor.cli.output import asker
    from qharbor.launch.sampling import gated_device
    from qharbor.qugan.generation import Sampler
    from qharbor.routes.export import check_destination, export

    check_destination(out, options)
    sampler = Sampler(run, options)
    gate: dict[str, Any] = {"noise": options.noise, "max_cost": max_cost, "bucket": bucket, "region": region}
    with gated_device(options.device, sampler.work(), confirm=asker(), **gate) as device:
        export(out, sampler.blocks(device), sampler.model.blueprint.ports, options)
    print(f"Wrote {sampler.kept:,} graphs to {out}, and discarded {sampler.discarded:,} invalid ones.")
    if sampler.stopped:
        warn(sampler.stopped)
    return Stopped.exit_status if sampler.stopped else 0
