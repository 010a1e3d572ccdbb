"""The job of the manual's page on extending qharbor: a package outside qharbor, installed with pip."""

import importlib
import io
import os
import tarfile
from pathlib import Path

import pytest
from helpers import command, json_command, without_timing
from pages import blocks_of, install, run_commands, save_files

import qharbor
from qharbor.errors import InputError
from qharbor.runtime import registry

PAGE = "docs/extending.md"
ODD_START = """
from qharbor import Job, JobSettings, MaxCut
from qharbor.devices import Work
class Plain(JobSettings):
    pass
def job(settings, **result):
    return Job(name="odd", summary="", settings=settings, estimate=lambda _: Work(), run=lambda *_: result)
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ghz")
    save_files(PAGE, folder)
    return install(folder / "ghz", folder / "site")


@pytest.fixture
def launcher_only(site, monkeypatch, tmp_path):
    """The package is on this process's path alone, so a container has it from the bundle or not at all."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(site)
    yield importlib.import_module("ghz_job")
    registry.job_entry_point.cache_clear()


@pytest.fixture
def ghz(launcher_only, site, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([os.environ["PYTHONPATH"], str(site)]))
    return launcher_only


def test_the_pages_commands_run_it_here_in_a_sweep_and_in_the_cloud(ghz, cloud, capsys):
    cloud.deploy()
    [commands] = [text for language, _, text in blocks_of(PAGE) if language == "sh"]
    run_commands(commands, capsys)
    result = qharbor.open_run("runs/ghz").result()
    assert (result["agreement"], result["circuits"], result["shots"]) == (1, 7, 700)
    assert "all bits agree" in Path("runs/ghz/report.html").read_text()
    clean, noisy = (qharbor.open_run(path).result()["agreement"] for path in sorted(Path("runs/noise").glob("noise-*")))
    assert {clean, noisy} > {1}
    assert qharbor.open_run("runs/in-the-cloud").result()["agreement"] == 1
    assert "Prepare ever wider" in command(capsys, "run", "--help")[1]


def test_it_travels_in_the_bundle_and_keeps_to_its_estimate_on_a_qpu(launcher_only, cloud):
    bucket = cloud.deploy("eu-north-1")
    settings = launcher_only.GHZ(qubits=4, device="garnet")
    estimate = qharbor.estimate(settings, on="braket")
    with pytest.raises(InputError, match="above the cap"):
        qharbor.run(settings, on="braket", max_cost=1)
    run = qharbor.run(settings, on="braket", max_cost=estimate["cost"]).wait()
    assert (run.result()["agreement"], len(cloud.braket.tasks)) == (1, 3)
    assert cloud.braket.bill == pytest.approx(estimate["device_cost"])

    bundle = cloud.client("s3").get_object(Bucket=bucket, Key=f"jobs/{run.path.name}/script/source.tar.gz")
    with tarfile.open(fileobj=io.BytesIO(bundle["Body"].read())) as archive:
        assert archive.extractfile("qharbor/jobs/requirements.txt").read().endswith(b"\nnumpy\npydantic\n")


def test_it_stops_at_the_cap_and_resumes(ghz, cloud, capsys):
    cloud.deploy("eu-north-1")
    cloud.braket.failing_tasks = {0}
    cap = qharbor.estimate(ghz.GHZ(qubits=4, device="garnet"))["cost"]
    flags = ("--qubits", 4, "--device", "garnet", "--out", "run", "--max-cost", cap)
    assert json_command(capsys, "run", "ghz", *flags, status=3)["cost"] <= cap
    assert json_command(capsys, "resume", "run", "--max-cost", 2 * cap)["tasks"] == 4
    assert [row["width"] for row in qharbor.open_run("run").metrics()] == [2, 3, 4]


def test_a_suite_takes_it_to_sagemaker(launcher_only, cloud):
    cloud.deploy()
    Path("suite.toml").write_text('seeds = 1\n[cases.wide]\njob = "ghz"\nqubits = 3')
    record = qharbor.run(qharbor.Bench(suite="suite.toml"), on="sagemaker", max_cost=1).result()["record"]
    assert [case["quality"] for case in record["cases"]] == [{"agreement": 1}]
    assert record["tolerances"]["ghz"]["agreement"]["absolute"] == 0.05


def test_its_run_opens_where_it_is_not_installed(ghz, monkeypatch, site, capsys):
    result = qharbor.run(ghz.GHZ(qubits=2), out="run").result()
    monkeypatch.setattr("sys.path", [entry for entry in importlib.sys.path if entry != str(site)])
    registry.job_entry_point.cache_clear()
    assert without_timing(qharbor.open_run("run").result()) == without_timing(result)
    assert command(capsys, "report", "run")[0] == 0
    assert "There is no job 'ghz'" in command(capsys, "run", "ghz")[2]


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """Installs a job `odd`, in a module of the same name."""

    def install_odd(declaration):
        site = tmp_path / "site"
        (site / "odd-1.dist-info").mkdir(parents=True)
        (site / "odd-1.dist-info/METADATA").write_text("Name: odd\nVersion: 1\n")
        (site / "odd-1.dist-info/entry_points.txt").write_text("[qharbor.jobs]\nodd = odd:JOB\n")
        (site / "odd.py").write_text(ODD_START + declaration)
        monkeypatch.syspath_prepend(site)
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join([os.environ["PYTHONPATH"], str(site)]))

    monkeypatch.chdir(tmp_path)
    yield install_odd
    importlib.sys.modules.pop("odd", None)
    registry.job_entry_point.cache_clear()


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("import missing_module", "cannot be loaded from odd:JOB. ModuleNotFoundError"),
        ("JOB = 1", "must be a qharbor.Job"),
        ("class Odd(JobSettings):\n    region: str = ''\nJOB = job(Odd)", "'region'"),
        ("class Odd(JobSettings):\n    out: str = ''\nJOB = job(Odd)", "'out'"),
    ],
)
def test_a_faulty_job_is_named_and_hides_no_other(offer, capsys, declaration, message):
    offer(declaration)
    status, _, err = command(capsys, "run", "odd")
    assert (status, message in err) == (2, True)
    status, out, err = command(capsys, "run", "--help")
    assert (status, "maxcut" in out, message in err) == (0, True, True)


def test_a_job_that_borrows_its_settings_does_not_run_the_lender(offer, capsys):
    offer("JOB = job(MaxCut)")
    status, _, err = command(capsys, "run", "odd")
    assert (status, "odd and maxcut share the settings MaxCut" in err) == (2, True)


def test_a_job_cannot_overwrite_what_it_cost(offer, capsys):
    offer("JOB = job(Plain, cost=-7.5)")
    status, _, err = command(capsys, "run", "odd")
    assert (status, "returns 'cost'" in err) == (1, True)


def test_a_job_with_its_packages_name_runs_as_a_script_on_sagemaker(offer, cloud, capsys):
    cloud.deploy()
    offer("JOB = job(Plain, energy=-7.5)")
    assert json_command(capsys, "run", "odd", "--on", "sagemaker", "--max-cost", 1)["energy"] == -7.5


def test_settings_that_no_job_declares_say_how_to_declare_them():
    class Undeclared(qharbor.JobSettings):
        pass

    with pytest.raises(InputError, match=r"entry point in the group qharbor\.jobs"):
        qharbor.run(Undeclared())
