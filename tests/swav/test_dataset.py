import os
import shutil
import time
import zipfile

import numpy as np
import pytest
from PIL import Image
from swav_helpers import quick, train, write_images

import qharbor
from qharbor.errors import InputError
from qharbor.files import fingerprint
from qharbor.swav.data import index
from qharbor.swav.data.sources import ImageSource
from qharbor.workloads.swav.data import dataset_for


def named(*folders, count=5):
    return [f"{folder}/{number}.png".lstrip("/") for folder in folders for number in range(count)]


def labels(dataset):
    return {image.name: image.label for image in dataset.images}


def test_stray_and_hidden_files_are_ignored_and_bad_images_named(tmp_path):
    write_images(tmp_path, [*named("a/b"), "UPPER.PNG", ".hidden.png", ".git/x.png", "__MACOSX/x.png", "a/._0.png"])
    (tmp_path / "Thumbs.db").write_text("x")
    (tmp_path / "text.jpg").write_text("not an image")
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "gone.jpg").symlink_to("nowhere")
    (tmp_path / "a/loop").symlink_to(tmp_path)
    dataset = dataset_for(quick(tmp_path))
    assert labels(dataset) == dict.fromkeys([*named("a/b"), "UPPER.PNG"])
    assert dataset.unreadable.keys() == {"text.jpg", "empty.jpg", "gone.jpg"}


def test_a_run_folder_among_the_images_is_not_data(tmp_path):
    write_images(tmp_path, [*named(""), "runs/first/figures/roc.png"])
    for name in ("run.json", "settings.json"):
        (tmp_path / "runs/first" / name).write_text("{}")
    assert ImageSource(tmp_path).names == named("")


@pytest.mark.parametrize("wrapper", ["", "export/parts/"])
def test_a_zip_with_train_and_test_is_the_same_as_its_folder(tmp_path, wrapper):
    folders = [f"{wrapper}{side}/{name}" for side in ("Train", "test") for name in ("OK", "cracked")]
    folder = write_images(tmp_path / "data", named(*folders))
    archive = shutil.make_archive(tmp_path / "data", "zip", folder)
    from_folder, from_zip = (dataset_for(quick(path)) for path in (folder, archive))
    assert from_zip.fingerprint() == from_folder.fingerprint()
    assert from_zip.sound == {"OK"}
    for image in from_zip.images:
        assert (image.held_out, image.label) == ("test/" in image.name, image.name.split("/")[-2])


def test_no_name_in_a_zip_leads_out_of_its_folder(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        for name in ("../up.png", "a/../../up.png", "a\\..\\..\\up.png", "/root.png", "a\\windows.png"):
            archive.writestr(name, b"x")
    assert ImageSource(tmp_path / "data.zip").names == ["a/windows.png", "root.png"]
    assert [path.name for path in tmp_path.iterdir()] == ["data.zip"]


def test_identical_files_stay_on_one_side(tmp_path):
    write_images(tmp_path, named("train/sound", "train/cracked", "test/sound"))
    shutil.copy(tmp_path / "train/sound/0.png", tmp_path / "test/sound/copy.png")
    shutil.copy(tmp_path / "train/sound/1.png", tmp_path / "train/cracked/copy.png")
    dataset = dataset_for(quick(tmp_path))
    assert (dataset.duplicates, len({image.digest for image in dataset.images}), len(dataset.images)) == (2, 15, 15)
    assert "test/sound/copy.png" not in labels(dataset)
    assert list(labels(dataset).values()).count(None) == 1


def test_class_folders_are_found_below_other_folders(tmp_path):
    write_images(tmp_path, named("may/good/a", "may/dent", "june/Dent", "june/scratch", "june/unlabelled", count=2))
    dataset = dataset_for(quick(tmp_path))
    assert set(labels(dataset).values()) == {"good", "dent", "scratch", None}
    assert dataset.sound == {"good"}


@pytest.mark.parametrize(
    ("given", "sound"),
    [({"sound": "A"}, {"a"}), ({"defect": "b,c"}, {"a"}), ({"sound": "a, b"}, {"a", "b"}), ({}, set())],
)
def test_several_classes(tmp_path, given, sound):
    assert dataset_for(quick(write_images(tmp_path, named("a", "b", "c")), **given)).sound == sound


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"defect": "a"}, "Name them with `sound`"),
        ({"defect": "z"}, "folders are a, b, c"),
        ({"sound": "a,z"}, "no such"),
    ],
)
def test_unclear_classes_are_refused(tmp_path, given, message):
    with pytest.raises(InputError, match=message):
        dataset_for(quick(write_images(tmp_path, named("a", "b", "c")), **given))


def test_what_is_no_data_set_is_refused(tmp_path):
    (tmp_path / "notes.zip").write_text("x")
    write_images(tmp_path / "few", named("", count=3))
    (tmp_path / "none").mkdir()
    for name, message in {
        "no": "not exist",
        "notes.zip": "whole zip",
        "few": "at least 4",
        "none": "no images",
    }.items():
        with pytest.raises(InputError, match=message):
            dataset_for(quick(tmp_path / name))
    with pytest.raises(InputError, match="limit of 2 images"):
        ImageSource(tmp_path / "few", limit=2)


def test_thinning_keeps_every_sound_image_and_the_test_set(images, fresh):
    dataset = dataset_for(quick(images, test=fresh, thin_defects=0.2))
    training = [image.label for image in dataset.images if not image.held_out]
    assert (training.count("sound"), training.count("cracked"), len(dataset.images)) == (40, 10, 90)


def test_beside_train_and_test_only_an_unlabelled_folder_is_used(tmp_path):
    dataset = dataset_for(quick(write_images(tmp_path, named("train/good", "test/good", "unlabelled", "masks/good"))))
    assert {name.split("/")[0]: label for name, label in labels(dataset).items()} == {
        "train": "good",
        "test": "good",
        "unlabelled": None,
    }
    assert "5 images" in dataset.notes[0]


@pytest.mark.parametrize(
    "folders",
    [
        ("good", "cracked", "test/good", "test/cracked"),
        ("good/train", "good/test", "cracked/train", "cracked/test"),
        ("set/train/good", "set/train/cracked", "set/test/good", "figures"),
    ],
)
def test_a_test_folder_is_held_out_wherever_it_lies(tmp_path, folders):
    dataset = dataset_for(quick(write_images(tmp_path, named(*folders)), defect="cracked"))
    assert {(p.held_out, p.label) for p in dataset.images if "good" in p.name} == {(False, "good"), (True, "good")}
    assert all(image.held_out == ("test" in image.name) for image in dataset.images)


def test_a_class_that_defect_leaves_out_is_not_guessed(tmp_path):
    with pytest.raises(InputError, match="whether 'new' is a defect"):
        dataset_for(quick(write_images(tmp_path, named("good", "cracked", "new")), defect="cracked"))


def test_a_share_above_the_datas_own_thins_the_sound_images(images, fresh):
    training = [p.label for p in dataset_for(quick(images, test=fresh, thin_defects=0.8)).images if not p.held_out]
    assert (training.count("sound"), training.count("cracked")) == (10, 40)


@pytest.fixture
def hashed(monkeypatch):
    """The images that are hashed."""
    calls = []
    monkeypatch.setattr(index, "fingerprint", lambda data: calls.append(data) or fingerprint(data))
    monkeypatch.setattr(index, "_FINE_TICK_NS", 0)
    return lambda: sum(isinstance(data, bytes) for data in calls)


@pytest.mark.parametrize("zipped", [False, True])
def test_an_estimate_and_its_job_hash_each_image_once(tmp_path, hashed, zipped):
    data = write_images(tmp_path / "data", named("good", "cracked"))
    count = len(list(data.glob("*/*")))
    settings = quick(shutil.make_archive(data, "zip", data) if zipped else data, epochs=0)
    qharbor.estimate(settings)
    train(settings, tmp_path / "run")
    assert hashed() == count


def test_an_image_that_changes_is_hashed_again_even_with_its_length_and_date_kept(tmp_path, hashed):
    data = write_images(tmp_path, named("good", "cracked"))
    Image.new("RGB", (32, 32), "red").save(file := data / "good/plain.bmp")
    before, status = dataset_for(quick(data)), file.stat()
    time.sleep(0.02)  # One tick of the file system's clock.
    Image.new("RGB", (32, 32), "blue").save(file)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert dataset_for(quick(data)).fingerprint() != before.fingerprint()
    assert hashed() == len(before.images) + 1


@pytest.mark.parametrize("damage", ["{", "[1]", '{"good/0.png": [1]}'])
def test_a_damaged_index_is_rebuilt(tmp_path, monkeypatch, hashed, damage):
    monkeypatch.setenv("QHARBOR_CACHE", str(tmp_path / "cache"))
    settings = quick(write_images(tmp_path / "data", named("good", "cracked")))
    before = dataset_for(settings)
    [file] = (tmp_path / "cache").rglob("*.json")
    file.write_text(damage)
    assert dataset_for(settings).fingerprint() == dataset_for(settings).fingerprint() == before.fingerprint()
    assert hashed() == 2 * len(before.images)


@pytest.mark.parametrize(
    "mask_name",
    [
        "Masks/Anomaly/{}.png",
        "Images/Anomaly/{}_mask.png",
        "ground_truth/{}.png",
        "masks_png/{}.png",
        "Images/Anomaly/mask_img{}.png",
    ],
)
def test_masks_are_left_out_with_a_note(tmp_path, mask_name):
    images = named("Images/Normal", "Images/Anomaly")
    write_images(tmp_path, images)
    for number in range(5):
        mask = Image.new("L", (32, 32))
        mask.paste(255, (number, 4, 12, 9))
        (tmp_path / mask_name.format(number)).parent.mkdir(parents=True, exist_ok=True)
        mask.save(tmp_path / mask_name.format(number))
    dataset = dataset_for(quick(tmp_path))
    assert labels(dataset) == {name: name.split("/")[1] for name in images}
    assert dataset.notes[0].startswith("5 masks")


@pytest.mark.parametrize("background", [0, 255])
def test_small_parts_on_a_plain_background_are_no_masks(tmp_path, background):
    rng = np.random.default_rng(0)
    for name in named("good", "missing_label"):
        pixels = np.full((64, 64), background, np.uint8)
        pixels[20:38, 20:38] = rng.integers(256, size=(18, 18))
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / name)
    assert len(dataset_for(quick(tmp_path)).images) == 10


def test_photographs_of_masks_and_labels_stay(tmp_path):
    images = [*named("good", "mask"), "good/front_label.png"]
    assert labels(dataset_for(quick(write_images(tmp_path, images)))).keys() == set(images)


@pytest.mark.parametrize(
    "classes",
    [
        {"valid": "valid", "invalid": "invalid"},
        {"good": "good", "crack": "crack", "2024-05/good": "good", "2024-05/crack": "crack"},
        {"good": "good", "crack": "crack", "2024/05/crack": "crack", "2024/05/dent": "dent"},
        {"good": "good", "crack": "crack", "crack/ok": "crack", "bad": "bad", "bad/crack": "bad"},
        {"normal/good": "good", "normal/crack": "crack", "fast/good": "good", "fast/crack": "crack"},
        {"2024/good": "good", "2024/crack/cam1": "crack", "2025/dent": "dent", "crack": "crack"},
    ],
)
def test_class_folders_at_any_depth(tmp_path, classes):
    dataset = dataset_for(quick(write_images(tmp_path, named(*classes))))
    assert labels(dataset) == {name: classes[name.rpartition("/")[0]] for name in named(*classes)}
    assert (len(dataset.sound), dataset.given_test) == (1, False)


def test_a_folder_called_valid_is_a_test_set_beside_train_and_is_otherwise_asked_about(tmp_path):
    assert dataset_for(quick(write_images(tmp_path / "split", named("train", "valid")))).given_test
    with pytest.raises(InputError, match="class or a test set"):
        dataset_for(quick(write_images(tmp_path / "open", named("broken", "valid"))))
    with pytest.raises(InputError, match="class or a test set"):
        dataset_for(quick(tmp_path / "open", defect="broken"))
    assert dataset_for(quick(tmp_path / "open", sound="valid")).sound == {"valid"}


def test_a_zip_from_macos_has_the_names_as_typed(tmp_path):
    stand_in = "bescha__digt"
    with zipfile.ZipFile(tmp_path / "parts.zip", "w") as archive:
        for name in named("gut", stand_in):
            archive.write(write_images(tmp_path / "files", [name], seed=len(archive.namelist())) / name, name)
    data = (tmp_path / "parts.zip").read_bytes()
    (tmp_path / "parts.zip").write_bytes(data.replace(stand_in.encode(), "bescha\u0308digt".encode()))
    dataset = dataset_for(quick(tmp_path / "parts.zip", defect="beschädigt"))
    assert set(labels(dataset).values()) == {"gut", "beschädigt"}


def test_a_faint_defect_in_thermal_frames_is_found(tmp_path):
    rng = np.random.default_rng(0)
    for number, name in enumerate(named("good", "hot", count=20)):
        frame = rng.normal(7_950, 5, (32, 32))
        frame[number % 20 : number % 20 + 6, 10:16] += 60 * name.startswith("hot")
        (tmp_path / "frames" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(frame.astype(np.uint16)).save(tmp_path / "frames" / name)
    assert train(quick(tmp_path / "frames"), tmp_path / "run")["auc"] == 1
    assert {row.label for row in qharbor.swav.predict(tmp_path / "run", tmp_path / "frames/hot")} == {"hot"}
