import json
import subprocess
import sys
from collections import Counter

import numpy as np
import pennylane as qml
import pytest
import torch
from helpers import run_in_process

import qharbor
from qharbor import QuGAN
from qharbor.cli.app import execute
from qharbor.devices import open_device
from qharbor.devices.simulators import PennyLaneDevice
from qharbor.errors import InputError, Stopped
from qharbor.qugan import generate, generator, generator_circuit, metrics
from qharbor.qugan.generation import GraphStream
from qharbor.qugan.model import Model
from qharbor.qugan.options import GenerationOptions
from qharbor.qugan.trainer import GanTrainer
from qharbor.routes.datasets import load_dataset
from qharbor.routes.edges import is_valid
from qharbor.routes.graph_files import write_graphs
from qharbor.routes.options import RouteOptions
from qharbor.runtime.folder import RunFolder
from qharbor.runtime.pages.page import Page
from qharbor.workloads.qugan.estimate import estimate
from qharbor.workloads.qugan.study import PaperStudy

TINY = {"epochs": 2, "epoch_steps": 2, "batch_size": 2, "graphs": 200, "eval_graphs": 20}
CIRCUIT_FILE = """
import pennylane as qml
from qharbor.qugan import generator_circuit

@generator_circuit(qubits=3, noise_size=3, weight_shape=(2, 2, 3))
def mine(noise, weights):
    qml.BasicEntanglerLayers(weights[0] + weights[1] * noise, range(3), rotation=qml.RY)

def bare(noise, weights):
    pass
"""


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    """Runs the job in this process, without its figures and its slowest score, and leaves a usable run folder."""

    def train(opened=None, folder=None, **values):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(metrics, "c2st", lambda *_: 0.5)
            return run_in_process(
                QuGAN(**{"figures": False} | values), folder or tmp_path_factory.mktemp("run"), opened
            )

    return train


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """One real run, through the launcher, with the default settings."""
    run = qharbor.run(QuGAN(), out=tmp_path_factory.mktemp("tuned"))
    run.wait()
    return RunFolder(run.path)


@pytest.fixture(scope="module")
def paper(train):
    return train(preset="paper-36", epochs=60, init_scale=1.0)


def test_the_default_run_meets_its_targets(tuned):
    result = tuned.result()
    assert (result["parameters"], result["valid"], result["collapsed"]) == (36, 1, False)
    assert result["std"] == pytest.approx(result["real_std"], rel=0.02)
    assert result["w1"] <= 0.002
    assert result["c2st"] <= 0.55
    assert result["nearest"] >= result["real_nearest"]
    assert result["circuits"] == estimate(QuGAN()).usage(open_device().spec).circuits
    assert {path.stem for path in (tuned.path / "figures").iterdir()} == {"training", "distributions", "routes"}


@pytest.mark.parametrize("shots", [None, 200])
@pytest.mark.parametrize("gradient", ["simulator", "shift", "spsa"])
def test_training_improves_with_each_gradient(train, gradient, shots):
    budget = {"epochs": 4, "epoch_steps": 50, "batch_size": 16, "generator_rate": 0.01, "discriminator_rate": 0.01}
    result = train(gradient=gradient, shots=shots, graphs=2_000, **budget).result()
    assert result["w1"] < result["w1_at_start"] / 3
    assert (result["gradient"], result["evaluated_on"]) == (gradient, "fast")


@pytest.mark.parametrize(
    "values",
    [
        {"gradient": "simulator", "device": "braket"},
        {"gradient": "spsa", "device": "lightning.qubit", "shots": 20},
        {"gradient": "shift", "device": "lightning.qubit", "parameters": 7},
    ],
)
def test_work_is_exactly_the_calls_that_the_device_gets(train, values):
    calls = Counter()

    class Watched(PennyLaneDevice):
        def expect(self, circuits, observables, shots, rng):
            calls[len(circuits), shots, circuits[0].qubits] += 1
            return super().expect(circuits, observables, shots, rng)

    run = train(Watched(open_device(values["device"]).spec), **values, **TINY)
    batches = estimate(QuGAN(**values, **TINY)).batches
    assert calls == {(batch.circuits, batch.shots, batch.qubits): batch.repeats for batch in batches}
    assert run.result()["evaluated_on"] == values["device"]


def test_shift_takes_133_times_the_circuits_for_paper_66(train):
    for gradient, each in {"simulator": 1, "shift": 133}.items():
        device, values = open_device(), {"preset": "paper-66", "gradient": gradient, **TINY}
        train(device, **values)
        assert device.usage.circuits == estimate(QuGAN(**values)).usage(device.spec).circuits == 8 * each + 20


def test_counting_work_imports_nothing_heavy():
    code = (
        "import sys; from qharbor.workloads.qugan.estimate import QuGAN, estimate; estimate(QuGAN(gradient='shift'));"
        "print({'torch', 'numba', 'pennylane', 'matplotlib', 'scipy', 'sklearn'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_slow_and_billed_devices_get_small_defaults():
    circuits = {
        name: sum(b.circuits * b.repeats for b in estimate(QuGAN(device=name)).batches) for name in ("braket", "garnet")
    }
    assert circuits["garnet"] < 1_000 < circuits["braket"] < 5_000
    assert (QuGAN(device="garnet").shots, QuGAN(device="sv1").shots) == (200, None)


@pytest.mark.parametrize("values", [{}, {"preset": "paper-classical"}, {"shots": 50, "gradient": "spsa"}])
def test_a_stopped_run_is_usable_and_resumes_to_the_same_weights(train, monkeypatch, values):
    values, update = values | TINY | {"epochs": 4}, GanTrainer.update

    def stopping(trainer, step, real, rng):
        if step == 5:
            raise Stopped("The cap is reached.")
        return update(trainer, step, real, rng)

    with monkeypatch.context() as patch:
        patch.setattr("qharbor.runtime.context.CHECKPOINT_SECONDS", 0)
        patch.setattr(GanTrainer, "update", stopping)
        stopped = train(**values)
    assert stopped.status == "stopped"
    assert generate(stopped.path, 5, raw=True).shape == (5, 6)
    halfway = Model.load(stopped.path).arrays["generator"]
    resumed, unbroken = (Model.load(run.path).arrays for run in (train(folder=stopped.path, **values), train(**values)))
    assert (halfway != unbroken["generator"]).any()
    assert all((resumed[name] == unbroken[name]).all() for name in unbroken)


def test_init_continues_from_a_model_on_another_device(train):
    first = train(ports=3, countries="Japan", **TINY | {"epochs": 5, "epoch_steps": 100, "batch_size": 32})
    second = train(init=first.path, device="lightning.qubit", generator_rate=1e-6, discriminator_rate=1e-6, **TINY)
    assert (second.settings["ports"], second.settings["countries"]) == (3, ["Japan"])
    before, after = (Model.load(run.path).arrays for run in (first, second))
    for name in ("generator", "discriminator", "feature_gain"):
        np.testing.assert_allclose(after[name], before[name], atol=1e-4)
    with pytest.raises(InputError, match="ports = 3, which `init` keeps"):
        train(init=first.path, ports=5)


def test_own_circuit_travels_as_its_table(train, tmp_path):
    (tmp_path / "my circuit.py").write_text(CIRCUIT_FILE)
    run = train(circuit=f"{tmp_path}/my circuit.py:mine", **TINY)
    for name, message in {"bare": "generator_circuit", "other": "mine"}.items():
        with pytest.raises(InputError, match=message):
            train(circuit=f"{tmp_path}/my circuit.py:{name}")
    with pytest.raises(InputError, match="is for 3 ports"):
        train(circuit=f"{tmp_path}/my circuit.py", ports=4)
    (tmp_path / "my circuit.py").unlink()
    assert (run.result()["parameters"], run.settings["ports"]) == (12, 3)
    assert is_valid(generate(run.path, 50)).all()


def test_own_circuit_from_python_trains(train):
    @generator_circuit(qubits=4, noise_size=4, weight_shape=(2, 3, 4))
    def circuit(noise, weights):
        qml.BasicEntanglerLayers(weights[0] + weights[1] * noise, range(4), rotation=qml.RY)

    result = train(circuit=circuit, epochs=15, graphs=2_000).result()
    assert result["w1"] < result["w1_at_start"] / 3
    assert generator(circuit)(torch.zeros(2, 4)).shape == (2, 6)


def test_own_graphs_keep_their_port_order(train, tmp_path):
    rng = np.random.default_rng(0)
    points = np.array([[0, 0], [9, 1], [1, 1], [10, 4]]) + rng.normal(0, 0.4, (1_000, 4, 2))
    first, second = np.triu_indices(4, 1)
    graphs = 100 * np.linalg.norm(points[:, first] - points[:, second], axis=-1)
    write_graphs(tmp_path / "mine.csv", [graphs], 4)
    made = generate(train(data=tmp_path / "mine.csv", epochs=30).path, 2_000, units="nmi")
    np.testing.assert_allclose(made.mean(axis=0), graphs.mean(axis=0), rtol=0.08)


def test_own_graphs_that_are_not_metric_get_a_note(train, tmp_path, capsys):
    graphs = np.random.default_rng(0).dirichlet(np.ones(10), 100)
    write_graphs(tmp_path / "mine.csv", [graphs], 5)
    run = train(data=tmp_path / "mine.csv", **TINY)
    assert f"{(~is_valid(graphs)).sum()} of your graphs break the triangle inequality" in capsys.readouterr().out
    assert run.settings["ports"] == 5
    with pytest.raises(InputError, match="knows no lengths"):
        generate(run.path, units="nmi")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"preset": "paper-66", "ports": 7}, "at most 6 ports"),
        ({"preset": "classical", "device": "braket"}, "runs no circuits"),
        ({"preset": "paper-36", "parameters": 30}, "`parameters` sizes"),
        ({"preset": "classical", "entangle": False}, "`entangle=False`"),
        ({"ports": 13}, "`ports=13`"),
        ({"closed": "kiel"}, "suez"),
        ({"circuit": print}, "generator_circuit"),
    ],
)
def test_settings_that_cannot_work_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        QuGAN(**values)


def test_generate_is_seeded_relabelled_and_realistic(tuned, tmp_path):
    assert execute(["generate", str(tuned.path), "--count", "20000", "--out", str(tmp_path / "made.csv")]) == 0
    made = np.loadtxt(tmp_path / "made.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(made, generate(tuned.path, 20_000), atol=1e-9)
    np.testing.assert_allclose(made.sum(axis=1), 1, atol=1e-8)
    np.testing.assert_allclose(made.mean(axis=0), 1 / 6, atol=0.003)
    assert is_valid(made).all()
    assert (generate(tuned.path, 9, seed=1) != generate(tuned.path, 9)).all()
    totals, real = generate(tuned.path, 20_000, units="nmi").sum(axis=1), load_dataset(RouteOptions(), 20_000, 1).totals
    np.testing.assert_allclose(np.percentile(totals, [10, 50, 90]), np.percentile(real, [10, 50, 90]), rtol=0.05)


def test_generate_on_a_device(tuned):
    device = open_device("braket")
    np.testing.assert_allclose(generate(tuned.path, 3, device=device), generate(tuned.path, 3), atol=1e-5)
    assert device.usage == GraphStream(
        Model.open(tuned.path), GenerationOptions(count=3, device="braket")
    ).work().usage(device.spec)
    with pytest.raises(InputError, match="costs money"):
        generate(tuned.path, 3, device="garnet")
    assert (
        metrics.wasserstein(generate(tuned.path, 20_000, shots=1_000), load_dataset(RouteOptions(), 20, 5).held_out)
        < 0.004
    )


def test_generate_discards_invalid_graphs_unless_raw(paper, tmp_path, capsys):
    raw = generate(paper.path, 4_000, raw=True)
    assert 0.05 < is_valid(raw).mean() < 0.99
    assert execute(["generate", str(paper.path), "--count", "100", "--out", str(tmp_path / "made.csv")]) == 0
    np.testing.assert_allclose(
        np.loadtxt(tmp_path / "made.csv", delimiter=",", skiprows=1), raw[is_valid(raw)][:100], atol=1e-8
    )
    assert f"discarded {np.flatnonzero(is_valid(raw))[99] - 99:,} invalid" in capsys.readouterr().out


def test_a_trained_run_is_a_torch_module(paper):
    noise = np.random.default_rng(0).spawn(1)[0].standard_normal((5, 6), "f")
    np.testing.assert_allclose(
        generator(paper.path)(torch.tensor(noise)).detach(), generate(paper.path, 5, raw=True), atol=1e-6
    )


def test_a_damaged_model_is_named(train):
    run = train(**TINY)
    (run.path / "weights.safetensors").write_bytes(b"short")
    with pytest.raises(InputError, match="damaged"):
        generate(run.path)
    (run.path / "generator.json").write_text(json.dumps({"kind": "circuit"}))
    with pytest.raises(InputError, match="not a generator"):
        generate(run.path)


def test_the_study_follows_the_paper_and_draws_its_figures(train, tmp_path):
    full = PaperStudy().plan()
    papers = [settings for settings in full.values() if settings.paper_recipe]
    assert len({(settings.preset, settings.seed) for settings in papers}) == 25
    recipes = {(s.epochs, s.batch_size, s.graphs, s.discriminator_rate, s.generator_rate) for s in papers}
    assert recipes == {(1_000, 32, 1_000, 0.3, 0.001)}
    study, page = PaperStudy(seeds=1), Page(tmp_path)
    study.conclude({name: train(**settings.given() | TINY) for name, settings in study.plan().items()}, page)
    assert len(list((tmp_path / "figures").iterdir())) == 5
    table = next(block for block in page.blocks if block["kind"] == "table")
    assert [row[table["header"].index("parameters")] for row in table["rows"][:5]] == [36, 66, 72, 132, 136]
