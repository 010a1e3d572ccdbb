"""`qharbor routes`."""

from pathlib import Path
from typing import Any

from qharbor.cli.flags import with_flags
from qharbor.outputs import refuse_replacing
from qharbor.routes.options import OutputOptions, RouteOptions


@with_flags(Ports=RouteOptions, Output=OutputOptions)
def routes(*, out: Path, **given: Any) -> None:
    """Write real sea-route graphs.

    Args:
        out: The file to write; for TSPLIB, the folder.
    """
    output = OutputOptions(**{name: given.pop(name) for name in OutputOptions.model_fields if name in given})
    options = RouteOptions(**given)
    refuse_replacing(out, [options.data])

    from qharbor.routes.datasets import write_routes

    write_routes(out, options, output)
    print(f"Wrote {output.count:,} graphs to {out}.")
