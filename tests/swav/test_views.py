import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from qharbor.errors import InputError
from qharbor.swav.compute import encode
from qharbor.swav.encoders import build_encoder
from qharbor.swav.sampling import BatchShape, draw_batches, sampling_probabilities
from qharbor.swav.views import MultiCrop, cut_tiles

rng = np.random.default_rng


def test_tiles_are_pillows_resize_cut_row_by_row():
    frame = rng(0).integers(0, 256, (200, 310, 3), dtype=np.uint8)
    tiles = cut_tiles(torch.from_numpy(frame), 32, tile=100, tile_above=128)
    whole = np.asarray(Image.fromarray(frame).resize((96, 64), Image.Resampling.BILINEAR))
    assert len(tiles) == 6
    assert np.abs(tiles[5].permute(1, 2, 0).numpy() - whole[32:, 64:]).max() < 1.1


def test_each_view_comes_from_its_own_tile_and_no_two_are_alike():
    tiles = torch.stack([torch.zeros(3, 40, 40), 100 + 50 * torch.rand(3, 40, 40)])
    crops = MultiCrop(small=3)
    large, small = crops.make(tiles, crops.draw(2, rng(0)))
    assert (large.shape, small.shape) == ((4, 3, 32, 32), (6, 3, 16, 16))
    assert large[:2].max() == small[:3].max() == 0
    assert min(large[2:].min(), small[3:].min()) > 30
    assert not torch.equal(large[2], large[3])


def test_even_odds_draw_each_tile_once_and_oversampling_favours_the_rare():
    anomaly = np.where(np.arange(200) < 6, 2.0, 1.0)
    assert sorted(draw_batches(sampling_probabilities(anomaly, 0), BatchShape(4, 50), rng(0)).ravel()) == list(
        range(200)
    )
    assert 0.3 < (draw_batches(sampling_probabilities(anomaly, 0.5), BatchShape(4, 50), rng(0)) < 6).mean() < 0.4


@pytest.mark.parametrize("name", ["test_vit", "test_convnext", "test_efficientnet", "test_mambaout"])
@torch.no_grad()
def test_other_families_of_timm_encoder(name):
    encoder = build_encoder(name, 64).eval()
    maps = encoder.maps(255 * torch.rand(2, 3, 64, 64))
    assert [stage.shape[1] for stage in maps] == encoder.widths
    assert len(maps) == 3
    assert encoder.fixed_size == (name == "test_vit")


@torch.no_grad()
def test_features_are_timms_own_whatever_lies_beside_them(timm_weights):
    import timm

    tiles = 255 * torch.rand(11, 3, 32, 32)
    encoder, theirs = build_encoder("test_resnet", 32, timm_weights).eval(), timm.create_model("test_resnet").eval()
    theirs.load_state_dict(load_file(timm_weights))
    stages = theirs.forward_intermediates(tiles / 127.5 - 1, indices=[1, 2, 3], intermediates_only=True)
    features = encode(encoder, tiles)
    torch.testing.assert_close(features, torch.cat([stage.mean((2, 3)) for stage in stages], dim=1))
    assert torch.equal(encode(encoder, tiles[5:6]), features[5:6])


def test_wrong_weights_and_names_are_refused(tmp_path, timm_weights):
    save_file({"other": torch.zeros(1)}, tmp_path / "other.safetensors")
    (tmp_path / "text.safetensors").write_text("x")
    save_file(load_file(timm_weights) | {"layer1.9.conv1.weight": torch.zeros(1)}, tmp_path / "deeper.safetensors")
    for name, file, message in [
        ("test_resnet", tmp_path / "other.safetensors", "does not hold the weights"),
        ("test_resnet", tmp_path / "deeper.safetensors", "that test_resnet lacks, such as layer1.9"),
        ("resnet18", timm_weights, "does not hold the weights"),
        ("test_resnet", tmp_path / "text.safetensors", "not a safetensors"),
        ("resnet18.a1_in1", None, "Did you mean 'resnet18.a1_in1k'"),
    ]:
        with pytest.raises(InputError, match=message):
            build_encoder(name, 32, file)
