"""Tests of `profman.store.managed_server`."""

import json
import os

import psutil
import pytest

from profman.hermes.llamacpp import STATE_FILE
from profman.store.managed_server import read_managed_server
from tests.fake_checkout import write_files
from tests.helpers.local_configs import URL


def read_record(directory, **record):
    write_files(directory, {STATE_FILE: json.dumps(record)})
    return read_managed_server(directory)


def test_read_managed_server_reports_running_if_pid_runs_executable(tmp_path):
    process = {"pid": os.getpid(), "executable": psutil.Process().exe()}
    assert read_record(tmp_path, base_url=f"{URL}/", api_key="key", **process) == (URL, "key", True)


def test_read_managed_server_reports_stopped_if_pid_is_reused_or_invalid(tmp_path):
    for process in (
        {"pid": os.getpid()},
        {"pid": os.getpid(), "executable": "other"},
        {"pid": "1"},
    ):
        assert read_record(tmp_path, base_url=URL, **process) == (URL, "", False)


@pytest.mark.parametrize("record", [{}, {"base_url": 5}, {"base_url": "lab"}])
def test_read_managed_server_returns_none_without_valid_url(tmp_path, record):
    assert read_record(tmp_path, **record) is None
