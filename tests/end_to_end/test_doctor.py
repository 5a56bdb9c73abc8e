"""`study doctor`, on a private Ray."""

import sys
from importlib.metadata import version
from types import SimpleNamespace

import pytest
import torch

from cluster.node_checks import check_python
from tests.support import run_in_new_process
from trainers.errors import WorkFailed


@pytest.mark.slow
@pytest.mark.skipif(torch.cuda.is_available(), reason="it needs a torch that cannot use a GPU")
def test_it_trains_on_the_cpu_and_names_each_fault_with_its_fix():
    """A healthy node is in tests/cluster/test_commands.py. This one is told that it has a GPU."""
    ended = run_in_new_process("doctor", env={"RAY_OVERRIDE_RESOURCES": '{"GPU": 1}', "STUDY_CACHE_DIR": "/sys/cache"})
    lines = dict(line.strip().split(": ", 1) for line in ended.stdout.splitlines()[1:])
    assert lines["Python"] == sys.version.split()[0]
    assert f"torch {version('torch')}" in lines["versions"]
    assert "ten steps took the loss from" in lines["CPU"]
    assert lines["cache"].startswith("FAILED. Cannot write /sys/cache")
    assert lines["GPU"].startswith("FAILED. torch")
    assert "--gpus-per-trial 0" in lines["GPU"]
    assert ended.returncode == 1
    assert ended.stderr.startswith("Error: 2 checks failed")


def test_a_release_candidate_of_python_is_refused(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(WorkFailed, match="no final release"):
        patch.setattr(sys, "version_info", SimpleNamespace(releaselevel="candidate"))
        check_python()
