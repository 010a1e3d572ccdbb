"""Writing a stream of graphs in the format and units that a user asked for."""

import re
import tempfile
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np

from qharbor.errors import InputError
from qharbor.files import PARTIAL, write_text
from qharbor.outputs import check_output, start_of
from qharbor.routes.graph_files import tsplib_text, whole_matrices, write_graphs
from qharbor.routes.options import OutputOptions

MAX_TSPLIB_FILES = 100_000
_LARGEST_BLOCK = 20_000
# TSPLIB's weights are integers.
_TSPLIB_UNITS = {"normalised": (1e6, "millionths of the total"), "nmi": (1.0, "nautical miles")}


def check_destination(path: Path, output: OutputOptions) -> None:
    """Refuse a path that the graphs cannot go to, before any is made."""
    if _is_one_file(path, output):
        check_output(path, "file of graphs", _holds_own_graphs)
    elif output.count > MAX_TSPLIB_FILES:
        raise InputError(f"TSPLIB takes a file for each graph, up to {MAX_TSPLIB_FILES:,}. Use CSV for more.")
    elif path.is_file() or any(path.glob("*")):
        raise InputError(f"{path} is not an empty folder, and TSPLIB takes a file for each graph. Change `out`.")


def export(path: Path, blocks: Iterable[np.ndarray], ports: int, output: OutputOptions) -> None:
    """Write blocks of graphs (rows, edges) that are in the output's units. Files appear once all are written."""
    if output.format == "csv":
        write_graphs(path, blocks, ports)
        return
    scale, unit = _TSPLIB_UNITS[output.units]
    matrices = (matrix for block in blocks for matrix in whole_matrices(block, scale))
    named = ((f"graph-{number:0{len(str(output.count - 1))}}", matrix) for number, matrix in enumerate(matrices))
    texts = ((name, tsplib_text(matrix, name, f"Distances in {unit}")) for name, matrix in named)
    if _is_one_file(path, output):
        for _, text in texts:
            write_text(path, text)
        return
    path.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=path) as partial:
        for name, text in texts:
            Path(partial, f"{name}.tsp").write_text(text, encoding="ascii")
        for file in list(Path(partial).iterdir()):
            file.replace(path / file.name)


def _holds_own_graphs(path: Path) -> bool:
    """A user's own CSV may have the same header. Ours has fixed decimals, and ten digits in its largest number."""
    start = start_of(path)
    if re.fullmatch(r"d_0_1(,d_\d+_\d+)+\n", start):
        return True
    if csv := re.match(r"d_0_1(?:,d_\d+_\d+)+\n((?:\d+\.\d+[,\n]){3})", start):
        decimals, *others = {len(digits) for digits in re.findall(r"\.(\d+)", csv[1])}
        largest = re.compile(rf"(^|,)\d{{{max(1, 10 - decimals)}}}\.\d{{{decimals}}}(,|$)")
        with path.open(errors="replace") as lines:
            return not others and decimals < 10 and any(map(largest.search, islice(lines, _LARGEST_BLOCK + 1)))
    return bool(re.match(r"NAME: graph-0+\nTYPE: TSP\nCOMMENT: Distances in ", start))


def _is_one_file(path: Path, output: OutputOptions) -> bool:
    return output.format == "csv" or (output.count == 1 and path.suffix.lower() == ".tsp")
