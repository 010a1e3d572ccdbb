import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qharbor.errors import InputError
from qharbor.swav.data.labels import read_label_file, spell_alike

NAMES = ["a/1.jpg", "a/2.jpg", "b/1.jpg", "b/=é.jpg"]
WANTED = {"a/1.jpg": "ok", "b/=é.jpg": "dent"}


def read(tmp_path, text):
    (tmp_path / "labels.csv").write_bytes(text.encode())
    return read_label_file(tmp_path / "labels.csv", NAMES)


@pytest.mark.parametrize(
    "text",
    [
        "path,label\na/1.jpg,ok\nb/=é.jpg,dent\n",
        "\ufeffLine 3 labels\r\n\r\nFile Name;CLASS\r\na\\1.JPG; ok\r\n;\r\n'=é.jpg;dent\r\n",
        "note\tlabel\tpath\nx\tok\t./a/1.jpg\n\t\ta/2.jpg\n\tdent\tC:\\images\\b\\=é.jpg\n",
        "My labels\na/1.jpg,ok\nb/=é.jpg,dent\n",
        "a/2.jpg,\nb/=é.jpg,dent\na/1.jpg,ok\na/1.jpg,OK\n",
        unicodedata.normalize("NFD", "image,label\na/1,ok\n=é,dent\n2,unknown\n"),
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == WANTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("path,label\n1.jpg,ok\n", "line 2: '1.jpg' could be 'a/1.jpg' or 'b/1.jpg'"),
        ("path,label\nc/2.jpg,ok\n", "line 2: there is no image"),
        ("path,label\na/1.jpg,ok\na/1.jpg,dent\n", "line 3: .* Keep one"),
        ("path,label\nday1/a/1.jpg,ok\nday2/a/2.jpg,dent\n", "line 3: .* both 'day1' and 'day2'"),
        ("path,label\na/1.jpg,\n", "labels no image"),
        ("x,y,z\na/1.jpg,ok,3\n", "two columns"),
    ],
)
def test_ambiguous_files_name_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@given(st.lists(st.sampled_from(["path", "label", "a/1.jpg", "2", "ok", ",", ";", "\n", '"', "/", "\\", " ", "."])))
def test_any_text_gives_labels_of_known_images_or_a_message(tmp_path_factory, pieces):
    try:
        labels = read(tmp_path_factory.getbasetemp(), "".join(pieces))
    except InputError as error:
        assert "labels.csv" in str(error)
    else:
        assert labels.keys() <= set(NAMES)


def test_typing_makes_no_new_class():
    assert spell_alike(["OK", None, "ok", "Dent", "ok.", "\uff4f\uff4b"])[:3] == ["ok", None, "ok"]
    assert len(set(spell_alike(["OK", "ok", "ok.", "\uff4f\uff4b"]))) == 1
