"""The training loop's checkpoints, stops and formats."""

import re

import numpy as np
import pytest
from braket.jobs import load_job_result

from qharbor.devices import open_device
from qharbor.devices.ledger import Ledger, Usage, read_ledger
from qharbor.errors import InputError, JobError, Stopped
from qharbor.files import atomic
from qharbor.results import write_result
from qharbor.runtime.context import JobContext
from qharbor.runtime.log import metrics_in


class Walk:
    """Each step buys something after it has changed the state."""

    def __init__(self, ledger=None, die_at=None, scale=1.0):
        self.place, self.ledger, self.die_at, self.scale = np.zeros(()), ledger, die_at, scale

    def step(self, index):
        self.place = self.place + self.scale * np.random.default_rng(index).normal()
        if self.ledger:
            self.ledger.charge(Usage(1, 1, 10, 1.0))
        if index == self.die_at:
            raise KeyboardInterrupt
        return {"place": np.float32(self.place)}

    def state_dict(self):
        return {"place": self.place}

    def load_state_dict(self, state):
        self.place = state["place"]


def train(folder, cap=100.0, data="a", **options):
    run = JobContext(folder, open_device(ledger=Ledger(folder / "ledger", cap=cap)))
    run.record_data(data)
    run.train(walk := Walk(run.ledger, **options), 6, "Walking")
    return run, float(walk.place)


@pytest.mark.parametrize("damaged", [[], ["latest"], ["latest", "previous"]])
def test_a_killed_run_resumes_to_the_same_end_even_from_truncated_checkpoints(tmp_path, damaged):
    whole, end = train(tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "killed", die_at=4)
    for name in damaged:
        path = tmp_path / "killed" / "checkpoints" / f"{name}.safetensors"
        path.write_bytes(path.read_bytes()[:-3])
    resumed, resumed_end = train(tmp_path / "killed")
    assert (resumed_end, resumed.metrics) == (end, whole.metrics)
    assert resumed.ledger.total.cost == [7, 8, 11][len(damaged)]


def test_a_stop_undoes_the_half_done_step(tmp_path):
    whole, end = train(tmp_path / "whole")
    stopped, place = train(tmp_path / "capped", cap=3.5)
    assert "cap" in stopped.stopped
    assert place == pytest.approx(whole.metrics[2]["place"])
    assert train(tmp_path / "capped", cap=3.5)[0].ledger.total.cost == 3
    assert train(tmp_path / "capped", cap=6)[1] == end


def test_the_deadline_stops_between_steps(tmp_path):
    run = JobContext(tmp_path, open_device(ledger=Ledger(seconds=-1)))
    run.train(Walk(), 3, "Walking")
    assert (run.stopped, run.metrics) == ("The time limit was reached.", [])


def test_changed_data_is_not_resumed(tmp_path):
    train(tmp_path, cap=2)
    with pytest.raises(InputError, match="data has changed"):
        train(tmp_path, data="b")


def test_nan_fails_and_is_not_checkpointed(tmp_path):
    with pytest.raises(JobError, match="place is nan at step 1"):
        train(tmp_path, scale=np.nan)
    assert np.isfinite(train(tmp_path)[1])


def test_a_torn_line_of_the_ledger_is_passed_over(tmp_path):
    Ledger(tmp_path / "ledger", cap=5).charge(Usage(cost=2))
    with (tmp_path / "ledger").open("a") as file:
        file.write('\n{"circuits": 1, "ta')
    ledger = Ledger(tmp_path / "ledger", cap=5)
    ledger.charge(Usage(cost=3))
    with pytest.raises(Stopped):
        ledger.charge(Usage(cost=0.01))
    assert read_ledger(tmp_path / "ledger").cost == 5


def test_the_sdk_reads_the_metrics(tmp_path, capsys):
    from braket.jobs.metrics_data.definitions import MetricStatistic, MetricType
    from braket.jobs.metrics_data.log_metrics_parser import LogMetricsParser

    run, _ = train(tmp_path)
    lines, parser = capsys.readouterr().out.splitlines(), LogMetricsParser()
    for line in filter(re.compile("Metrics - ").match, lines):
        parser.parse_log_message("0", line)
    parsed = parser.get_parsed_metrics(MetricType.ITERATION_NUMBER, MetricStatistic.MAX)
    assert parsed["place"] == [row["place"] for row in run.metrics]
    assert metrics_in(lines) == run.metrics


def test_the_sdk_reads_results_with_numpy_values_and_nan(tmp_path):
    write_result(tmp_path, {"a": np.float32(0.5), "b": np.arange(2), "c": float("nan")})
    assert load_job_result(tmp_path / "results.json") == {"a": 0.5, "b": [0, 1], "c": None}


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError), atomic(tmp_path / "a") as partial:
        partial.write_text("half")
        raise OSError
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]
