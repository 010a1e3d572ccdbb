"""What every public name promises: explicit arguments, a docstring with an example, and errors in Python's terms."""

import doctest
import inspect
import re
from pathlib import Path

import numpy as np
import pennylane as qml
import pytest
import torch
from pydantic import BaseModel, Field

import qharbor
from qharbor.cli.wording import as_flags
from qharbor.launch.options import LaunchArguments, LaunchOptions

MODULES = [qharbor, *(getattr(qharbor, name) for name in qharbor.__all__ if inspect.ismodule(getattr(qharbor, name)))]
PUBLIC = {f"{module.__name__}.{name}": getattr(module, name) for module in MODULES for name in module.__all__}
# Results and errors are given to the user, who never calls them.
NOT_CALLED = ("Cut", "Prediction", "InputError", "JobError", "Stopped", "InputPath", "Study", "Device")
CALLED = {name: each for name, each in PUBLIC.items() if callable(each) and not name.endswith(NOT_CALLED)}


@pytest.mark.parametrize("name", CALLED)
def test_it_describes_each_argument_and_its_example_holds(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    public = CALLED[name]
    text = inspect.getdoc(public)
    is_described_by_fields = inspect.isclass(public) and issubclass(public, BaseModel | tuple)
    for parameter in [] if is_described_by_fields else inspect.signature(public).parameters.values():
        assert re.search(rf"^    {parameter.name}: \S", text, re.MULTILINE), parameter.name
        assert parameter.kind != parameter.VAR_KEYWORD or name == "qharbor.study"

    names = {key.rpartition(".")[2]: each for key, each in PUBLIC.items()}
    names |= {"qharbor": qharbor, "np": np, "qml": qml, "torch": torch, "Field": Field, "Path": Path}
    examples = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    assert examples.examples
    assert not doctest.DocTestRunner().run(examples).failed


def train(**changes):
    usual = {"generator": qharbor.qugan.generator(), "discriminator": torch.nn.Linear(6, 1), "real": np.ones((9, 6))}
    return qharbor.qugan.train(**usual | changes)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: qharbor.QuGAN(batch_size=0), "`batch_size=0`"),
        (lambda: qharbor.QuGAN(epoch=3), "Did you mean 'epochs'"),
        (lambda: qharbor.QuGAN(preset="classical", entangle=False), "`entangle=False`"),
        (lambda: qharbor.QuGAN(device="garnett"), "Did you mean 'garnet'"),
        (lambda: qharbor.SwAV(), "`data` is required"),
        (lambda: qharbor.SwAV(data="x", prototypes=3), "`assign='sinkhorn'`"),
        (lambda: qharbor.run(qharbor.QuGAN), "instance"),
        (lambda: qharbor.run(qharbor.QuGAN(), max_cost=-1), "`max_cost=-1`"),
        (lambda: qharbor.run(qharbor.QuGAN(), maxcost=1), "Did you mean 'max_cost'"),
        (lambda: qharbor.run(qharbor.MaxCut(data="missing")), "`data="),
        (lambda: qharbor.estimate(qharbor.QuGAN(), spot=True), "`on='sagemaker'`"),
        (lambda: qharbor.estimate(qharbor.QuGAN(), on="sagemaker", instances=2), "`instances`"),
        (lambda: qharbor.study("maxcut", out="x"), "no study"),
        (lambda: qharbor.maxcut.solve([[0]], sample_size=1), "`sample_size=1`"),
        (lambda: qharbor.maxcut.solve(1 - np.eye(30), device="braket-dm"), "Lower `sample_size`"),
        (lambda: qharbor.maxcut.read_graph("x", form="gml"), "`form='gml'`"),
        (lambda: qharbor.routes.sample(ports=2), "`ports=2`"),
        (lambda: qharbor.routes.sample(min_distance=1e5), "`min_distance="),
        (lambda: qharbor.qugan.generator("tunde"), "Did you mean 'tuned'"),
        (lambda: qharbor.qugan.generator("paper-36", parameters=9), "`parameters`"),
        (lambda: qharbor.qugan.generator(init_scale=-1), "`init_scale=-1`"),
        (lambda: qharbor.qugan.generator_circuit(qubits=40, noise_size=1, weight_shape=1)(print), "qubits=40"),
        (lambda: qharbor.qugan.generate(".", count=0), "`count=0`"),
        (lambda: qharbor.qugan.generate("."), "no trained QuGAN"),
        (lambda: qharbor.qugan.score(np.ones((9, 4, 4))), "`graphs` has the shape"),
        (lambda: qharbor.qugan.score(np.ones((9, 6)), np.ones((9, 3))), "`real` has 3"),
        (lambda: qharbor.qugan.train(qharbor.qugan.generator(), torch.nn.Identity(), np.ones((9, 3))), "`real` has 3"),
        (lambda: qharbor.swav.MaxCutAssignment(shots=0), "`shots=0`"),
        (lambda: qharbor.swav.MaxCutAssignment()(torch.full((4, 2), torch.nan), torch.ones(4, 3)), "`scores` holds"),
        (lambda: qharbor.swav.SwAVLoss()([torch.ones(4, 2)] * 2, torch.ones(2, 4, 2)), "torch.stack"),
        (lambda: qharbor.swav.SwAVHead(width=8)(torch.ones(4, 9)), "`features` must be (..., batch, 8)"),
        (lambda: qharbor.qugan.DenseDiscriminator(4)(torch.ones(4, 10)), "`graphs` must be (batch, 6)"),
        (lambda: qharbor.qugan.TriangleDiscriminator(np.ones((9, 6)))(torch.ones(4, 10)), "(batch, 6)"),
        (lambda: qharbor.qugan.DenseDiscriminator(seed=-1), "`seed=-1`"),
        (lambda: qharbor.qugan.generator("tuned", embedding="Y"), "`embedding`"),
        (lambda: qharbor.qugan.generate(".", device=qharbor.devices.open_device(), noise=0.1), "Drop `noise`"),
        (lambda: train(betas=(1, 0.9)), "`betas=(1, 0.9)`"),
        (lambda: train(loss=torch.nn.BCELoss()), "`loss` must be"),
        (lambda: train(seed=1.5), "`seed=1.5`"),
        (lambda: train(discriminator=torch.nn.Linear(6, 2)), "one number for each graph"),
        (lambda: train(discriminator=torch.nn.Linear(5, 1)), "cannot take graphs of 6 edges"),
        (lambda: train(discriminator=torch.sum), "must be a torch module"),
        (lambda: train(generator=qharbor.qugan.generator().requires_grad_(False)), "frozen"),
        (lambda: qharbor.maxcut.solve([[0]], sampler=print, layers=2), "`layers`"),
        (lambda: qharbor.maxcut.solve([[0]], device=None), "`device=None`"),
        (lambda: qharbor.routes.matrices(np.ones((2, 5))), "`graphs` has the shape (2, 5)"),
        (lambda: qharbor.routes.to_networkx(np.ones((2, 6))), "one row"),
        (lambda: qharbor.circuit_layer(print, qubits=17, noise_size=1, weights=[1], observables=[]), "`qubits=17`"),
    ],
)
def test_an_error_names_the_python_argument_and_shows_no_trace_of_pydantic(call, named, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(qharbor.InputError, match=re.escape(named)) as caught:
        call()
    error = caught.value
    assert not re.search(r"--[a-z]|pydantic|\n", str(error).replace(str(tmp_path), ""))
    assert error.__cause__ is None
    assert error.__context__ is None or error.__suppress_context__


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Lower `sample_size`, or set `sample_size=8`.", "Lower --sample-size, or set --sample-size 8."),
        ("Drop `entangle=False`, or `entangle=True`.", "Drop --no-entangle, or --entangle."),
        ("`closed=['kiel', 'suez']`, `device='a b'`", "--closed kiel suez, --device a b"),
        ("Head a column `label`, or `qharbor resume x`.", "Head a column `label`, or `qharbor resume x`."),
    ],
)
def test_the_command_line_shows_its_own_arguments_as_flags(message, shown):
    assert as_flags(message, {"sample_size", "entangle", "closed", "device"}) == shown


def test_the_typed_launch_arguments_are_the_launch_options():
    assert LaunchArguments.__annotations__ == {name: f.annotation for name, f in LaunchOptions.model_fields.items()}
