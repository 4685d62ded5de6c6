from pathlib import Path

import pytest

from withprob.app import UsageError
from withprob.app.config import load_config, unknown_variables
from withprob.app.settings import TABLE, Settings, flag_name, variable_name

FILE = """
timeout = 5
port = 1
max_rows = 1
models_folder = "kept"
ontology = ["axioms.ttl"]

[prefixes]
ex = "http://example.org/é/"

[models.friends]
key = "ex:Person"
population = '''
  ?key ex:age []
'''
"""


def load(folder, content="", variables=None, flags=None):
    file = folder / "withprob.toml"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_config(file, variables or {}, flags or {}, flag_name)


def test_flags_win_over_variables_and_those_over_the_file(tmp_path):
    settings = load(tmp_path, FILE, {"WITHPROB_PORT": "2", "WITHPROB_MAX_ROWS": "2"}, {"--max-rows": "3"}).settings
    assert (settings.timeout, settings.port, settings.max_rows) == (5, 2, 3)


def test_paths_are_relative_to_the_file(tmp_path):
    settings = load(tmp_path, FILE).settings
    assert (settings.models, settings.ontology) == (tmp_path / "kept", (tmp_path / "axioms.ttl",))


def test_a_byte_order_mark_and_crlf_change_nothing(tmp_path):
    clean = load(tmp_path, FILE)
    assert clean.definitions["friends"].key == "ex:Person"
    assert load(tmp_path, FILE.replace("\n", "\r\n").encode("utf-8-sig")) == clean


def test_variables_hold_lists_switches_and_paths(tmp_path):
    variables = {"WITHPROB_CORS": "http://a, http://b,", "WITHPROB_PRIVATE": "yes", "WITHPROB_MODELS": "~/m"}
    settings = load(tmp_path, "", variables | {"WITHPROB_TOKEN": ""}).settings
    assert settings == Settings(cors=("http://a", "http://b"), private=True, models=Path.home() / "m")


def test_every_default_passes_its_own_check(tmp_path):
    variables = {variable_name(entry): str(entry.default) for entry in TABLE if entry.default not in (None, ())}
    assert load(tmp_path, "", variables).settings == Settings()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("timout = 5", "'timout' is no setting (did you mean 'timeout'?)"),
        ("max-rows = 5", "did you mean 'max_rows'?"),
        ("[model.a]", "did you mean 'models'?"),
        ("timeout = 0", "timeout: Input should be greater than 0"),
        ("timeout = nan", "timeout: Input should be a finite number"),
        ("port = 70000", "less than or equal to 65535"),
        ("port = true", "port: expected a number"),
        ("max_rows = 1.5", "max_rows: Input should be a valid integer"),
        ('token = ""', "token is empty"),
        ('models = "folder"', "models_folder"),
        ("[models.a]\npredicts = []", "[models.a]: unknown field 'predicts' (did you mean 'predict'?)"),
        ("[models.a]\nprivate = true", "Settings go above the first table"),
        ('[prefixes]\ntoken = "a:b"', "Settings go above the first table"),
        ('[prefixes]\nex = "<http://example.org/>"', "prefix 'ex' must be written like"),
        ('[models."a/b"]', "cannot name a model"),
        ("\ntimeout 5", "line 2"),
        ("timeout = 5".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_faulty_file_is_named_with_its_cause(tmp_path, content, expected):
    with pytest.raises(UsageError, match=r"withprob\.toml") as refusal:
        load(tmp_path, content)
    assert expected in str(refusal.value)


def test_a_faulty_value_is_named_as_it_was_given(tmp_path):
    with pytest.raises(UsageError, match="WITHPROB_MAX_ROWS"):
        load(tmp_path, "", {"WITHPROB_MAX_ROWS": "many"})
    with pytest.raises(UsageError, match="--max-rows"):
        load(tmp_path, "", flags={"--max-rows": "-1"})


def test_a_secret_is_never_shown(tmp_path):
    with pytest.raises(UsageError, match="store_password") as refusal:
        load(tmp_path, "store_password = 918273")
    assert "918273" not in str(refusal.value)
    assert "hush" not in repr(load(tmp_path, 'token = "hush"\nstore_token = "hush"\nstore_password = "hush"'))


def test_a_mistyped_variable_gets_a_remark():
    (remark,) = unknown_variables({"WITHPROB_PRIVAT": "1", "WITHPROB_CONFIG": "a", "WITHPROB_PORT": "1", "HOME": "/"})
    assert "WITHPROB_PRIVAT is no setting (did you mean 'WITHPROB_PRIVATE'?)" in remark
