"""What is installed, and what gets imported."""

import ast
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import grimp
import networkx as nx
import pytest
from packaging.requirements import Requirement

from qharbor.launch.cloud.bundle import entry_script
from qharbor.runtime.registry import installed_jobs, job_names

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
HEAVY = {"torch", "pennylane", "matplotlib", "braket", "boto3", "sklearn", "timm", "numba"}


def test_every_package_is_listed_for_the_wheel():
    source = ROOT / "src"
    found = {".".join(path.parent.relative_to(source).parts) for path in source.rglob("__init__.py")}
    assert found | {"qharbor.jobs"} == set(PROJECT["tool"]["setuptools"]["packages"])
    assert {path.stem for path in (ROOT / "jobs").glob("[a-z]*.py")} == set(job_names())


def test_each_entry_script_is_the_one_that_the_bundle_gets():
    for job in installed_jobs():
        assert (ROOT / "jobs" / f"{job.name}.py").read_text() == entry_script(job)


def test_no_module_imports_itself_by_any_path():
    imports = grimp.build_graph("qharbor", cache_dir=None)
    graph = nx.DiGraph({module: imports.find_modules_directly_imported_by(module) for module in imports.modules})
    assert not list(nx.simple_cycles(graph, length_bound=12))


def test_a_librarys_lazy_exports_are_its_own():
    """import-linter does not read the stubs that list them."""
    for stub in (ROOT / "src" / "qharbor").glob("*/__init__.pyi"):
        assert all(re.match(r"from \.\w", line) for line in stub.read_text().splitlines())


def test_no_generic_layer_names_a_job():
    generic = [path for layer in ("runtime", "launch", "aws") for path in (ROOT / "src/qharbor" / layer).rglob("*.py")]
    for path in generic:
        tree = ast.parse(path.read_text())
        docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in docstrings]
        assert not re.search("|".join([*job_names(), "qaoa", "_cut"]), str(texts), re.IGNORECASE), path


def requirements(lines):
    return {(each := Requirement(line.partition("#")[0])).name: each for line in lines if line[:1].isalpha()}


def test_the_ranges_admit_both_the_image_and_the_development_set():
    ranges = requirements(PROJECT["project"]["dependencies"])
    container = requirements((ROOT / "jobs" / "requirements.txt").read_text().splitlines())
    assert all(needed.specifier == ranges[name].specifier for name, needed in container.items())
    for file, exceptions in (
        ("requirements.txt", []),
        ("tests/container/image.txt", ["amazon-braket-pennylane-plugin"]),
    ):
        pins = requirements((ROOT / file).read_text().splitlines())
        versions = {name: next(iter(pin.specifier)).version for name, pin in pins.items() if name in ranges}
        assert [name for name, version in versions.items() if version not in ranges[name].specifier] == exceptions


@pytest.mark.parametrize(
    "code",
    [
        "execute(['--help'])",
        "[execute(['run', job, '--help']) for job in job_names()]",
        "[execute(['run', job, '--seed', '-1']) for job in job_names()]",
        "execute(['estimate', 'qugan', '--device', 'garnet'])",
        "import qharbor.runtime.entry, qharbor.runtime.context, qharbor.launch.api",
    ],
)
def test_the_top_is_light(code):
    start = "import sys; from qharbor.runtime.registry import job_names; from qharbor.cli.app import execute"
    script = f"{start}; {code}; print(*{{name.partition('.')[0] for name in sys.modules}})"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert not HEAVY & set(loaded.splitlines()[-1].split())
