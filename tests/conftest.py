import os
import runpy
import sys
from pathlib import Path

import pytest
from hypothesis import settings

SUPPORT = Path(__file__).parent / "support"

runpy.run_path(str(SUPPORT / "sitecustomize.py"))
for name in [
    name for name in os.environ if name.startswith(("AWS_", "AMZN_BRAKET_")) or name.lower().endswith("_proxy")
]:
    del os.environ[name]
os.environ.update(
    PYTHONPATH=str(SUPPORT),
    AWS_ACCESS_KEY_ID="testing",
    AWS_SECRET_ACCESS_KEY="testing",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
    HF_HUB_OFFLINE="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    LIGHTLY_DID_VERSION_CHECK="True",
    ORT_DISABLE_TELEMETRY="1",
)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["QHARBOR_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared_data():
    """Other people's images and graphs, which are not part of the repository."""
    folder = Path(os.environ.get("QHARBOR_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("The public data sets are absent; QHARBOR_TEST_DATA names their folder")
    return folder


@pytest.fixture(scope="session")
def standin(tmp_path_factory):
    from standin.server import StandIn

    server = StandIn(tmp_path_factory.mktemp("standin"), os.environ.get("QHARBOR_IMAGE_PYTHON", sys.executable))
    yield server
    server.close()


@pytest.fixture
def cloud(standin, monkeypatch, tmp_path):
    """An empty AWS account on loopback, with a working folder of its own."""
    from qharbor.aws import clients

    monkeypatch.setenv("AWS_ENDPOINT_URL", standin.url)
    monkeypatch.setenv("QHARBOR_POLL_SECONDS", "0.1")
    monkeypatch.chdir(tmp_path)
    clients.session.cache_clear()
    clients.client.cache_clear()
    yield standin
    standin.reset()
    clients.client.cache_clear()


@pytest.fixture(scope="session")
def synthetic_swav(tmp_path_factory):
    """Settings for a SwAV run of a few seconds."""
    import qharbor

    images = qharbor.swav.write_synthetic(tmp_path_factory.mktemp("synthetic"), sound=12, cracked=12)
    return qharbor.SwAV(data=images, encoder="small", epochs=2, batch_size=8, figures=False)
