import numpy as np
import pytest

from qharbor.bench.history import History
from qharbor.bench.verdict import regressions
from qharbor.errors import InputError


def record(number, *, w1=1.0, seconds=1.0, version="1", instance="ml.m5.large", data="a", seed=0):
    """A run on a noisy device: each seed's quality varies by 10% and its time by 8%."""
    rng = np.random.default_rng([seed, number])
    cases = [
        {
            "name": "gan",
            "job": "qugan",
            "definition": "d",
            "device": "braket",
            "seed": index,
            "data": data,
            "status": "completed",
            "quality": {"w1": 0.01 * w1 * rng.normal(1, 0.1), "valid": 1.0},
            "seconds": 10 * seconds * rng.normal(1, 0.08) + 20 * (index == 0) * rng.random(),
        }
        for index in range(3)
    ]
    return {
        "format": 1,
        "id": f"{number:04}",
        "instance": instance,
        "versions": {"numba": version, "torch": "2"},
        "cases": cases,
    }


@pytest.mark.parametrize("seed", range(10))
def test_unchanged_runs_raise_nothing_and_planted_faults_do(seed):
    history = [record(number, seed=seed) for number in range(10)]
    assert [regressions(run, history) for run in history] == [[]] * 10
    for version, named in (("1", "No version changed."), ("2", "Versions that changed: numba 1 to 2.")):
        [worse] = regressions(record(10, w1=2, version=version, seed=seed), history)
        [slower] = regressions(record(10, seconds=2, version=version, seed=seed), history)
        assert ("w1 is" in worse, "seconds is" in slower, worse.endswith(named), slower.endswith(named)) == (True,) * 4


def test_a_second_bad_run_still_names_the_version():
    history = [record(number) for number in range(6)] + [record(6, w1=2, version="2")]
    assert "numba 1 to 2" in regressions(record(7, w1=2, version="2"), history)[0]


@pytest.mark.parametrize("change", [{"instance": "ml.c5.xlarge"}, {"data": "b"}, {"w1": 0.3, "seconds": 0.3}])
def test_other_machines_other_data_and_gains_raise_nothing(change):
    assert not regressions(record(10, **{"w1": 2, "seconds": 2} | change), [record(number) for number in range(10)])


@pytest.mark.parametrize("in_s3", [False, True])
def test_a_record_is_never_replaced_and_a_newer_format_is_refused(cloud, in_s3):
    history = History(f"s3://{cloud.deploy()}/history", cloud.client("s3")) if in_s3 else History("history")
    for added in (record(2), record(1), record(2, w1=5)):
        history.add(added)
    assert history.records() == [record(1), record(2)]
    history.add(record(3) | {"format": 2})
    with pytest.raises(InputError, match="newer qharbor"):
        history.records()
