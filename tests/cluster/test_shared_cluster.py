"""A cluster that someone else has started: it scales from zero, its memory monitor is on, and it lacks our code.

All of it is on one machine of testbed.py, where Ray's own provider for tests starts each worker node as a process.
"""

import json
import shutil

import pytest

from tests.cluster import testbed
from tests.cluster.testbed import HOME
from tests.support import ROOT, TINY, demo_rows, stored, write_csv
from trainers.pretrained.model_files import find_model

pytestmark = [pytest.mark.cluster, pytest.mark.faults]

AUTOSCALING = {
    "cluster_name": "shared",
    "max_workers": 1,
    "idle_timeout_minutes": 30,
    "provider": {
        "type": "fake_multinode",
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
    },
    "head_node_type": "ray.head.default",
    "available_node_types": {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "worker": {"resources": {"CPU": 2}, "node_config": {}, "min_workers": 0, "max_workers": 1},
    },
    "auth": {},
    "file_mounts": {},
    "cluster_synced_files": [],
    "initialization_commands": [],
    "setup_commands": [],
    "head_setup_commands": [],
    "worker_setup_commands": [],
    "head_start_ray_commands": [],
    "worker_start_ray_commands": [],
}
SETTINGS = f"""
unset RAY_OVERRIDE_RESOURCES
export RAY_AUTH_MODE=token RAY_AUTH_TOKEN={"0" * 64} RAY_USAGE_STATS_REPORT_URL=
export RAY_FAKE_CLUSTER=1 RAY_enable_autoscaler_v2=0 AUTOSCALER_UPDATE_INTERVAL_S=1
"""
RUN = "python -m study run --address auto --dataset ~/intents.csv --model ~/encoder --allow-import mine --seeds 1"


@pytest.fixture(scope="module")
def bed():
    with testbed.testbed() as bed:
        home = bed.home("laptop")
        with (home / ".bashrc").open("a") as file:
            file.write(SETTINGS)
        # Without it, Ray would ask the cloud metadata address.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        (home / "autoscaling.json").write_text(json.dumps(AUTOSCALING))
        write_csv(home / "intents.csv", demo_rows(8))
        shutil.copytree(find_model(TINY).folder, home / "encoder")
        shutil.copy(ROOT / "tests/cluster/greedy_parts.py", home / "checkout/mine.py")
        bed.limit_memory("laptop", gigabytes=5)
        start = "ray start --head --num-cpus 0 --disable-usage-stats --autoscaling-config ~/autoscaling.json"
        bed.run("laptop", f"cd && {start} > ray.log 2>&1 || ! cat ray.log")
        yield bed


def test_the_doctor_gets_a_worker_from_the_autoscaler_in_a_ray_job_that_brings_modules_of_its_own(bed):
    modules = json.dumps({"py_modules": ["benchmarks"]})
    submit = f"ray job submit --working-dir . --runtime-env-json '{modules}'"
    shown = bed.run("laptop", f"{submit} -- python -m study doctor --wait 120")
    assert "Asking the autoscaler for a worker" in shown
    assert shown.count("ten steps took the loss") == 1
    assert "A study can run here" in shown


def test_a_job_that_the_monitor_always_kills_fails_alone(bed):
    home = bed.home("laptop")
    (home / "greedy-always").touch()
    options = f"--method mine:GreedyLoss+msp,msp --cpus-per-trial 2 --out {HOME}/always"
    shown = bed.run("laptop", f"{RUN} {options}", fails=True)
    (home / "greedy-always").unlink()
    assert "killed or died 3 times" in shown
    assert "The memory monitor killed the worker" in shown
    assert [run["method"] for run in stored(home / "always", "runs")] == ["msp"]


def test_a_job_starts_again_when_the_monitor_kills_one_of_its_ranks(bed):
    home = bed.home("laptop")
    (home / "greedy-once").touch()
    shown = bed.run("laptop", f"{RUN} --method mine:GreedyLoss+msp --ranks 2 --out {HOME}/ranks")
    assert "another worker goes on" in shown
    assert "The memory monitor killed the worker" in (home / "ranks/study.log").read_text()
    assert [run["ranks"] for run in stored(home / "ranks", "runs")] == [2]
