import pytest
import torch
from safetensors.torch import save_file
from swav_helpers import quick, train

from qharbor.swav import write_synthetic


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    return write_synthetic(tmp_path_factory.mktemp("images"), sound=40, cracked=40)


@pytest.fixture(scope="session")
def fresh(tmp_path_factory):
    """Images that no run trains on."""
    return write_synthetic(tmp_path_factory.mktemp("fresh"), sound=20, cracked=20, seed=1)


@pytest.fixture(scope="session")
def labelled_run(tmp_path_factory, images, fresh):
    folder = tmp_path_factory.mktemp("labelled")
    train(quick(images, test=fresh, epochs=6, image_size=48, tile_above=128, figures=True), folder)
    return folder


@pytest.fixture(scope="session")
def unlabelled_run(tmp_path_factory, images):
    folder = tmp_path_factory.mktemp("unlabelled")
    train(quick(images / "sound", image_size=48, figures=True), folder)
    return folder


@pytest.fixture(scope="session")
def timm_weights(tmp_path_factory):
    """Random weights of timm's smallest ResNet, as a user's file."""
    import timm

    torch.manual_seed(0)
    path = tmp_path_factory.mktemp("weights") / "model.safetensors"
    save_file(timm.create_model("test_resnet", zero_init_last=False).state_dict(), path)
    return path


@pytest.fixture
def pretrained(timm_weights):
    return {"encoder": "test_resnet", "weights": timm_weights}
