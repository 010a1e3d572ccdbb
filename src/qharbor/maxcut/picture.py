"""The job's figure. A process of its own draws it, and imports matplotlib while the graph is cut.

That import takes longer than cutting a small graph does.
"""

import gc
import io
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from qharbor.files import plain
from qharbor.runs.page import COLOURS, Page, literal

Draw = Callable[[dict[str, Any]], None]
"""Takes `curves` by label, and either `names`, `sides`, `ends` and `weights` or `image` and the sides' `sizes`."""


@contextmanager
def painter(page: Page) -> Iterator[Draw]:
    command = [sys.executable, "-P", "-m", __name__, str(page.folder)]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}  # In a container, qharbor is not installed.
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as process:

        def draw(picture: dict[str, Any]) -> None:
            reply = process.communicate(json.dumps(plain(picture)).encode())[0]
            if process.returncode:
                raise OSError(process.returncode, f"The figure was not drawn: {reply.decode(errors='replace')}")
            page.blocks += json.loads(reply)

        try:
            yield draw
        finally:
            process.kill()


def _draw(page: Page, picture: dict[str, Any]) -> None:
    small, refined = "ends" in picture, len(next(iter(picture["curves"].values()))) > 1
    caption = (
        "Cut edges are blue, or orange where their weight is negative; the others are grey."
        if small
        else "The weights, with the nodes sorted by side: the cut is the two blocks off the diagonal."
    )
    with page.figure("cut", caption, (9 if refined else 5, 3.8)) as figure:
        # Fixed places, because the layout engine would draw the figure twice.
        figure.set_layout_engine("none")
        left = figure.add_axes((0.05, 0.12, 0.36, 0.8) if refined else (0.15, 0.1, 0.7, 0.8))
        if small:
            _draw_edges(left, picture["names"], *(np.array(picture[key]) for key in ("sides", "ends", "weights")))
        else:
            _draw_matrix(left, np.array(picture["image"]), *picture["sizes"])
        if refined:
            _draw_progress(figure.add_axes((0.54, 0.12, 0.43, 0.8)), picture["curves"])


def _draw_edges(axes: Any, names: list[str], sides: np.ndarray, ends: np.ndarray, weights: np.ndarray) -> None:
    from matplotlib.collections import LineCollection

    places = np.empty((len(sides), 2))
    for side, outward in enumerate((-1, 1)):
        members = np.flatnonzero(sides == side)
        heights = np.linspace(1, -1, len(members) + 2)[1:-1]
        places[members] = np.column_stack([outward * (1 - 0.5 * heights**2), heights])
        axes.plot(*places[members].T, "o", color="#333333", markersize=4)
        for node in members:
            x, y = places[node]
            axes.text(x + 0.07 * outward, y, literal(names[node][:14]), ha=("right", "left")[side], va="center", size=7)
        axes.text(0.8 * outward, 1.05, f"side {side}", ha="center")
    colours = np.where(sides[ends[:, 0]] == sides[ends[:, 1]], "#aaaaaa", np.where(weights > 0, *COLOURS[:2]))
    widths = 0.3 + 1.2 * abs(weights) / abs(weights).max()
    axes.add_collection(
        LineCollection(list(places[ends]), colors=colours.tolist(), linewidths=widths, alpha=0.7, zorder=1)
    )
    axes.set(xlim=(-1.4, 1.4), ylim=(-1, 1.1))
    axes.set_axis_off()


def _draw_matrix(axes: Any, image: np.ndarray, split: int, others: int) -> None:
    nodes, top = split + others, abs(image).max() or 1.0
    axes.imshow(image, cmap="RdBu", vmin=-top, vmax=top, extent=(0, nodes, nodes, 0), interpolation="nearest")
    axes.plot([split, split, np.nan, 0, nodes], [0, nodes, np.nan, split, split], color="black", linewidth=1)
    ticks = [split / 2, (split + nodes) / 2]
    axes.set_xticks(ticks, ["side 0", "side 1"])
    axes.set_yticks(ticks, ["side 0", "side 1"], rotation=90, va="center")
    axes.set_title("Weights: blue positive, red negative")


def _draw_progress(axes: Any, curves: dict[str, list[dict[str, Any]]]) -> None:
    for colour, (label, curve) in zip(COLOURS, curves.items(), strict=False):
        if len(curve) == 1:
            axes.axhline(curve[0]["cut"], color=colour, linestyle="--", label=label, zorder=1)
        else:
            axes.plot([row["round"] for row in curve], [row["cut"] for row in curve], color=colour, label=label)
    axes.locator_params(axis="x", integer=True, nbins=5)
    axes.set(xlabel="Round of refinement (0: split and merge)", ylabel="Best cut so far")
    axes.legend(loc="lower right")


def _main(page: Page) -> int:
    """Gives the number of an `OSError`, so that the job can tell a full disk."""
    gc.disable()
    from matplotlib.figure import Figure

    trial = Figure(figsize=(1, 1))
    trial.add_subplot().imshow([[0]])
    trial.savefig(io.BytesIO())  # Loads the fonts and the PNG writer.
    try:
        if request := sys.stdin.buffer.read():  # Nothing comes if the job was killed.
            _draw(page, json.loads(request))
            print(json.dumps(page.blocks), flush=True)
    except OSError as error:
        print(error, flush=True)
        return error.errno or 1
    return 0


if __name__ == "__main__":
    os._exit(_main(Page(Path(sys.argv[1]))))
