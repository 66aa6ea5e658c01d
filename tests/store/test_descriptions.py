"""Tests of `profman.store.descriptions`."""

import pytest
import yaml

from profman.store.descriptions import read_description, record_previous_name, rewrite_description


def test_read_description_ignores_generated_description_until_rewritten(tmp_path):
    path = tmp_path / "profile.yaml"
    path.write_text("# kept\ndescription: generated\ndescription_auto: true\n")
    assert read_description(tmp_path) == ""
    path.write_bytes(rewrite_description(path.read_bytes(), "Answers: quickly", path))
    assert read_description(tmp_path) == "Answers: quickly"
    assert path.read_text().startswith("# kept\n")


def test_record_previous_name_appends_to_list(tmp_path):
    (tmp_path / "profile.yaml").write_text("previous_names: [a]\n")
    [step] = record_previous_name(tmp_path, "b")
    assert yaml.safe_load(step.after) == {"previous_names": ["a", "b"]}


@pytest.mark.parametrize("text", ["previous_names: [a]\n", "previous_names: [\n"])
def test_record_previous_name_skips_listed_name_or_invalid_file(tmp_path, text):
    (tmp_path / "profile.yaml").write_text(text)
    assert record_previous_name(tmp_path, "a") == []
