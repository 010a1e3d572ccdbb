"""Commands that use a trained SwAV model."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from qharbor.cli.models import protected_files
from qharbor.cli.output import print_fields
from qharbor.errors import InputError
from qharbor.files import refuse_replacing

if TYPE_CHECKING:
    from qharbor.swav.inspection.prediction import Prediction

Run = Annotated[Path, Parameter(help="The folder of a swav run.")]
Threshold = Annotated[
    float | None, Parameter(help="The score from which an image is defective, in place of the run's.")
]
DefectRate = Annotated[float | None, Parameter(help="The line's real share of defects, which the scores allow for.")]


def _check(run: Path, out: Path, images: Path | None = None) -> None:
    """What can be refused before the seconds that torch takes to load."""
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give `out` a file's name.")
    refuse_replacing(out, [images, *protected_files(run)])


def predict(
    run: Run,
    images: Annotated[Path, Parameter(help="A folder or zip of images, or one image.")],
    /,
    *,
    out: Annotated[Path, Parameter(help="The CSV file to write, with one row for each image.")],
    threshold: Threshold = None,
    defect_rate: DefectRate = None,
    heat_maps: Annotated[Path | None, Parameter(help="A folder for pictures of where each score comes from.")] = None,
    embeddings: Annotated[bool, Parameter(help="Add each image's embedding to its row.", negative=())] = False,
) -> None:
    _check(run, out, images)
    from qharbor import swav
    from qharbor.launch.progress import ProgressDisplay

    predictions = swav.predict(run, images, threshold=threshold, defect_rate=defect_rate, heat_maps=heat_maps)
    counts: Counter[str] = Counter()

    def counted(display: ProgressDisplay) -> Iterator["Prediction"]:
        for done, row in enumerate(predictions, 1):
            called = f"cluster {row.cluster}" if row.label is None else f"called {row.label}"
            counts[called if row.status == "ok" else row.status] += 1
            display.show_progress("Scoring images", done, len(predictions))
            yield row

    with closing(ProgressDisplay()) as display:
        swav.write_predictions(out, counted(display), embeddings=embeddings)
    print_fields({"images": len(predictions), **dict(sorted(counts.items())), "predictions": out})


def export(
    run: Run,
    /,
    *,
    out: Annotated[Path, Parameter(help="The ONNX file to write.")],
    threshold: Threshold = None,
    defect_rate: DefectRate = None,
) -> None:
    _check(run, out)
    from qharbor import swav

    outputs = swav.export(run, out, threshold=threshold, defect_rate=defect_rate)
    print_fields({"model": out, "input": "image: RGB, uint8, (height, width, 3)", "outputs": ", ".join(outputs)})
