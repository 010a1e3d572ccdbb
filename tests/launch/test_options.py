from hypothesis import given
from hypothesis import strategies as st

from qharbor.errors import InputError
from qharbor.launch.config import read_config
from qharbor.launch.options import LaunchOptions, split_options
from qharbor.runtime.registry import find_job, installed_jobs

KEYS = ["data", "Device", "preset", "ports", "max-cost", "tags", "closed", "circuit", "suite", "encoder", "launch", "x"]
VALUES = ["1", "-1", "1e400", "nan", "true", '""', '"fast"', '"a:b"', '"~$x"', "[]", "[1]", '["a"]', "{a = 1}"]
LINES = st.lists(st.tuples(st.sampled_from(KEYS), st.sampled_from(VALUES)).map(" = ".join), max_size=2)


@given(st.lists(LINES, min_size=10, max_size=10), st.sampled_from(list(installed_jobs())))
def test_any_config_gives_settings_or_a_message(tmp_path_factory, configs, job):
    path = tmp_path_factory.getbasetemp() / "any.toml"
    for lines in configs:
        path.write_text("\n".join(lines))
        try:
            values, options = split_options(read_config(path, job))
            LaunchOptions(**options)
            settings = job.settings(**values)
        except InputError as error:
            assert "\n" not in str(error)
        else:
            assert job.settings(**settings.model_dump(mode="json")).model_dump() == settings.model_dump()


def test_a_suite_beside_the_config_is_found(tmp_path):
    (tmp_path / "job.toml").write_text('suite = "mine.toml"')
    (tmp_path / "mine.toml").touch()
    assert read_config(tmp_path / "job.toml", find_job("bench")) == {"suite": str(tmp_path / "mine.toml")}
