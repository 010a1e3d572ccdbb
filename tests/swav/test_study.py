import numpy as np
import pytest
from swav_helpers import train

from qharbor.runtime.folder import RunFolder
from qharbor.runtime.pages.page import Page
from qharbor.workloads.swav import study_report
from qharbor.workloads.swav.study import PostStudy


def test_the_plan_compares_like_with_like():
    plan = PostStudy(data="x").plan()
    assert len(plan) == 90
    assert {(run.epochs, run.batch_size, run.oversample, run.tune) for run in plan.values()} == {(20, 128, 0, "frozen")}
    assert plan["post-3-percent-seed-4"].edges == "similar"
    assert {run.encoder for run in PostStudy(data="x", tune="scratch").plan().values()} == {"small"}


def test_a_small_study_answers_each_claim(tmp_path, images, fresh):
    study = PostStudy(data=images, arms=("qaoa", "sinkhorn-2"), shares=(0.5, 0.2), seeds=1, epochs=2, tune="scratch")
    for name, settings in study.plan().items():
        train(settings.changed(test=fresh, image_size=32), tmp_path / name)
    page = Page(tmp_path)
    answers = study.conclude({name: RunFolder(tmp_path / name) for name in study.plan()}, page)
    assert list(answers) == ["convergence", "imbalance", "epoch_time"]
    assert len((tmp_path / "tables/study.csv").read_text().splitlines()) == 5
    assert (tmp_path / "figures/study.png").exists()


def cell(converged, final=0.99, seconds=1.0):
    return study_report.Cell(np.where(np.arange(1, 21) < converged, 0.6, final)[None], 1.0, 1.0, seconds)


@pytest.mark.parametrize(
    ("qaoa", "sinkhorn", "verdicts"),
    [
        (cell(2, seconds=55), cell(16, 0.96), ["it holds", "it holds", "claim holds"]),
        (cell(1), cell(3), ["half holds", "does not hold", "does not hold"]),
        (cell(21), cell(1), ["does not hold", "does not hold", "does not hold"]),
    ],
)
def test_the_answers_follow_the_figures(qaoa, sinkhorn, verdicts):
    cells = {"qaoa": qaoa, "sinkhorn-2": sinkhorn}
    answers = (
        study_report._convergence(cells, 0.5),
        study_report._imbalance(cells, 0.03),
        study_report._epoch_time(cells),
    )
    assert all(verdict in answer for verdict, answer in zip(verdicts, answers, strict=True))
