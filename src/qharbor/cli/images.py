"""Commands that use a trained SwAV model."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from qharbor.cli.output import print_fields

if TYPE_CHECKING:
    from qharbor.swav.inspection.prediction import Prediction

Run = Annotated[Path, Parameter(help="The folder of a swav run.")]
Threshold = Annotated[
    float | None, Parameter(help="The score from which an image is defective, in place of the run's.")
]
DefectRate = Annotated[float | None, Parameter(help="The line's real share of defects, which the scores allow for.")]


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
    from qharbor import swav

    outputs = swav.export(run, out, threshold=threshold, defect_rate=defect_rate)
    print_fields({"model": out, "input": "image: RGB, uint8, (height, width, 3)", "outputs": ", ".join(outputs)})
