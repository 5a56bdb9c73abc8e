"""A private Ray listens on loopback only and contacts nothing, by the product's own doing."""

import ipaddress
import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support import COMMAND, TINY, stored
from trainers.pretrained.model_files import find_model

# Stops where Ray would start, and shows what it would start with.
SPY = """
import json, os, sys
from pathlib import Path
import ray
from cluster.connection import connected

def show(**options):
    marker = Path.home() / "ray_bootstrap_config.yaml"
    enabled = ray._private.ray_constants.ENABLE_RAY_CLUSTER
    print(json.dumps(dict(os.environ, marker=marker.read_text(), enabled=enabled, options=options)))
    sys.exit()

ray.init = show
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
with connected(None):
    pass
"""


@pytest.fixture
def bare(tmp_path):
    """An environment in which nothing has been done for the product."""
    (tmp_path / "home").mkdir()
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "HF_"))}
    return kept | {"HOME": str(tmp_path / "home")}


def check_what_ray_is_given(environment):
    seen = json.loads(subprocess.check_output([sys.executable, "-c", SPY], env=environment))
    assert seen["HOME"] != environment["HOME"]
    assert seen["marker"] == "{}"
    assert (seen["RAY_USAGE_STATS_ENABLED"], seen["RAY_USAGE_STATS_REPORT_URL"]) == ("0", "")
    assert (seen["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"], seen["enabled"]) == ("0", False)
    assert (seen["options"]["address"], seen["options"]["include_dashboard"]) == ("local", False)
    assert seen["options"]["num_cpus"] == 1
    assert "RAY_AUTH_MODE" not in seen


def test_ray_is_given_a_home_and_settings_of_its_own(bare):
    check_what_ray_is_given(bare)


@pytest.mark.skipif(not shutil.which("strace"), reason="strace is not installed")
@pytest.mark.slow
def test_every_connect_and_bind_is_on_loopback(bare, bot_file, tmp_path):
    # Ray is started only once its settings are known to be right.
    check_what_ray_is_given(bare)
    trace, out = tmp_path / "trace", tmp_path / "out"
    strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=connect,bind,listen,sendto", "-s", "0", "-o", trace]
    options = ["--dataset", bot_file, "--model", find_model(TINY).folder, "--seeds", "1", "--out", out]
    # With two ranks, so that their sockets are seen too.
    subprocess.run([*strace, *COMMAND, "run", *options, "--ranks", "2"], env=bare, check=True, capture_output=True)
    assert [run["ranks"] for run in stored(out, "runs")] == [2]

    listening, reached, bound = [], [], {}
    for line in trace.read_text().splitlines():
        call = re.match(r"(\d+) +(\w+)\((\d+)", line)
        found = re.search(r'inet_addr\("(.+?)"\)|AF_INET6, "(.+?)"', line)
        if found:
            address = ipaddress.ip_address(found[1] or found[2])
            address = getattr(address, "ipv4_mapped", None) or address
            if call[2] == "bind":
                bound[call[1], call[3]] = address
            else:
                reached.append(address)
        elif call and call[2] == "bind":
            bound.pop((call[1], call[3]), None)
        elif call and call[2] == "listen" and (call[1], call[3]) in bound:
            listening.append(bound[call[1], call[3]])
    assert len(reached) > 10
    assert len(listening) > 3
    assert {address for address in reached + listening if not address.is_loopback} == set()
    assert not list((tmp_path / "home").glob(".ray*"))
