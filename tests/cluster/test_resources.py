"""How much of a cluster a trial gets, and what is sent to its node."""

import pytest
import yaml
from ray.autoscaler._private.util import prepare_config, validate_config

from cluster.capacity import Capacity
from cluster.rank_group import shared_gpus
from cluster.resources import EXCLUSIVE_GPUS, GPU_MEMORY, Resources, read_launch
from tests.support import ROOT
from trainers.common.file_bundle import FileBundle


def test_later_jobs_start_with_a_larger_share_once_three_have_needed_it():
    capacity = Capacity(Resources(gpus=0.125), private=True, patience=0)
    capacity.nodes, shares = [{"CPU": 16, "GPU": 1}], []
    for _ in range(7):
        capacity.on_needing_more(0.25)
        shares.append(capacity.resources.gpus)
    assert shares == [0.125] * 2 + [0.25] * 5
    assert capacity.slots == 4


@pytest.mark.parametrize(
    ("node", "resources", "slots"),
    [
        ({"CPU": 16, "GPU": 1, GPU_MEMORY: 80e9}, Resources(gpu_memory=3e9), 16),
        ({"CPU": 16, "GPU": 1, GPU_MEMORY: 80e9}, Resources(cpus=2, gpu_memory=3e9), 8),
        ({"CPU": 16, "GPU": 1, GPU_MEMORY: 24e9}, Resources(gpu_memory=3.3e9), 7),
        ({"CPU": 16, "GPU": 1, GPU_MEMORY: 24e9}, Resources(gpu_memory=99e9), 1),
        ({"CPU": 11, "GPU": 4, GPU_MEMORY: 80e9}, Resources(), 11),
        ({"CPU": 64, "GPU": 1}, Resources(gpu_memory=5e9), 3),
        ({"CPU": 16, "GPU": 2, GPU_MEMORY: 80e9, EXCLUSIVE_GPUS: 1}, Resources(), 2),
    ],
)
def test_the_usual_share_follows_the_cores_the_memory_and_the_model(node, resources, slots):
    assert resources.resolved([node]).slots([node]) == slots


def test_a_rank_sees_its_own_gpu_first_and_then_its_nodes_others():
    assert shared_gpus([("a", "2"), ("b", "0"), ("a", "0"), ("a", "3")]) == ["2,0,3", "0", "0,2,3", "3,2,0"]


@pytest.mark.parametrize(
    ("resources", "slots"),
    [
        (Resources(), 7 + 2),
        (Resources(gpus=0), 8 + 2 + 3),
        (Resources(gpus=0.4), 2 + 2),
        (Resources(cpus=3, gpus=0), 2 + 1),
        (Resources(ranks=2), 1),
        (Resources(cpus=9), 0),
    ],
)
def test_slots(resources, slots):
    nodes = [{"CPU": 8, "GPU": 1}, {"CPU": 2, "GPU": 2}, {"CPU": 3}]
    assert resources.resolved(nodes).slots(nodes) == slots


@pytest.mark.parametrize(("name", "workers", "slots"), [("cluster.yaml", 2, None), ("aws.yaml", 8, 32)])
def test_the_cluster_files_pass_rays_schema_and_tell_their_size(name, workers, slots, tmp_path, monkeypatch):
    config = prepare_config(yaml.safe_load((ROOT / "cluster" / name).read_text()))
    validate_config(config)
    (tmp_path / "ray_bootstrap_config.yaml").write_text(yaml.safe_dump(config))
    monkeypatch.setenv("HOME", str(tmp_path))
    launch = read_launch()
    assert launch.workers == workers
    assert (launch.nodes and Resources().resolved(launch.nodes).slots(launch.nodes)) == slots


def test_a_bundle_for_other_machines_needs_no_folder(tmp_path):
    (path := tmp_path / "code.py").write_text("x = 1")
    bundle = FileBundle.of(tmp_path, {"package/code.py": path}, remote=True)
    path.unlink()
    with bundle.opened() as folder:
        assert (folder / "package/code.py").read_text() == "x = 1"
