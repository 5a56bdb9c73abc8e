"""The files of cluster/ that are not Python, as far as they can be checked without a cluster."""

import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tomllib
from importlib.metadata import version
from pathlib import Path

import kubernetes_validate
import pytest
import yaml
from ray.autoscaler._private.kuberay.autoscaling_config import _derive_autoscaling_config_from_ray_cr

from tests.support import ROOT, run_study

pytestmark = pytest.mark.slow

PYTHON = Path(sys.executable).resolve()
VERSION = sysconfig.get_python_version()
UV = Path(sys.executable).with_name("uv")


@pytest.fixture
def find_python(tmp_path):
    """Runs the script on a machine without internet, whose only Pythons are in the folders given."""
    (tools := tmp_path / "tools").mkdir()
    for name in ("bash", "cut", "dirname", "hostname"):
        (tools / name).symlink_to(shutil.which(name))

    def run(wanted, *folders, **settings):
        path = os.pathsep.join(map(str, [*folders, tools]))
        env = {"HOME": str(tmp_path), "PATH": path, "PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull} | settings
        command = ["bash", ROOT / "cluster/find-python.sh", wanted]
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return run


def python_in(folder, startup=""):
    """A folder with our Python under its two usual names. It runs `startup` first."""
    folder.mkdir()
    (folder / "sitecustomize.py").write_text(f"import collections, sys\n{startup}\n")
    for name in ("python3", f"python{VERSION}"):
        (folder / name).write_text(f'#!/bin/sh\nPYTHONPATH="{folder}" exec "{PYTHON}" "$@"\n')
        (folder / name).chmod(0o755)
    return folder


# We have no real release candidate at hand, so our Python reports itself as one.
CANDIDATE = """
Version = collections.namedtuple("Version", "major minor micro releaselevel serial")
sys.version_info = Version(*sys.version_info[:2], 0, "candidate", 1)
"""
WITHOUT_VENV = 'sys.modules["ensurepip"] = None'


@pytest.mark.parametrize("startup", [CANDIDATE, WITHOUT_VENV], ids=["release candidate", "without venv"])
def test_an_unfit_python_is_not_taken(find_python, tmp_path, startup):
    unfit, fit = python_in(tmp_path / "unfit", startup), python_in(tmp_path / "fit")
    assert find_python(VERSION, unfit, fit).stdout == f"{fit}/python{VERSION}\n"
    ended = find_python(VERSION, unfit)
    assert (ended.returncode, ended.stdout) == (1, "")
    assert f"has no final release of Python {VERSION} with venv" in ended.stderr


def test_a_full_version_must_match_to_the_last_number(find_python, tmp_path):
    folder = python_in(tmp_path / "python")
    assert find_python(platform.python_version(), folder).stdout == f"{folder}/python{VERSION}\n"
    assert find_python(f"{VERSION}.{sys.version_info.micro + 1}", folder).returncode == 1


def test_uv_installs_a_python_where_there_is_only_a_release_candidate(find_python, tmp_path):
    # In place of the internet: uv is there already, and its list of downloads has an archive of our Python.
    (uv := tmp_path / "study-python/uv/bin/uv").parent.mkdir(parents=True)
    uv.symlink_to(UV)
    unneeded = {"site-packages", "test", "__pycache__", "idlelib", Path(sysconfig.get_config_var("LIBPL")).name}
    with tarfile.open(archive := tmp_path / "python.tar.gz", "w:gz", compresslevel=0, dereference=True) as tar:
        for name in ("python3", f"python{VERSION}"):
            tar.add(PYTHON, f"python/bin/{name}")
        library = sysconfig.get_path("stdlib")
        tar.add(library, f"python/lib/python{VERSION}", filter=lambda f: None if Path(f.name).name in unneeded else f)
    entry = dict(zip(("major", "minor", "patch"), sys.version_info, strict=False))
    entry |= {"name": "cpython", "arch": {"family": platform.machine()}, "os": "linux", "libc": "gnu"}
    (downloads := tmp_path / "downloads.json").write_text(json.dumps({"ours": entry | {"url": archive.as_uri()}}))

    candidate = python_in(tmp_path / "candidate", CANDIDATE)
    ended = find_python(VERSION, candidate, UV_PYTHON_DOWNLOADS_JSON_URL=str(downloads), UV_OFFLINE="1")
    assert ended.returncode == 0, ended.stderr
    assert Path(ended.stdout.strip()).is_relative_to(tmp_path / "study-python")
    uv.unlink()
    assert find_python(VERSION, candidate).stdout == ended.stdout


@pytest.mark.parametrize("name", ["cluster.yaml", "aws.yaml"])
def test_ray_up_sends_what_an_install_needs_and_no_more(name):
    config = yaml.safe_load((ROOT / "cluster" / name).read_text())
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = [*packages, project["project"]["readme"], "pyproject.toml", "constraints.txt", "LICENSE"]
    assert config["file_mounts"] == {f"~/study-source/{path}": path for path in needed}


def test_aws_is_set_up_as_the_tested_ssh_cluster_is():
    ssh, aws = (yaml.safe_load((ROOT / "cluster" / name).read_text()) for name in ("cluster.yaml", "aws.yaml"))
    assert aws["setup_commands"][-1] == f"{ssh['setup_commands'][-1]} boto3"
    assert aws["rsync_exclude"] == ssh["rsync_exclude"]
    assert aws["worker_start_ray_commands"] == ssh["worker_start_ray_commands"]


@pytest.fixture
def kuberay():
    """The volume, the job's fields, and the pods of its head and workers."""
    volume, job = yaml.safe_load_all((ROOT / "cluster/kuberay.yaml").read_text())
    cluster = job["spec"]["rayClusterSpec"]
    return (
        volume,
        job["spec"],
        [group["template"] for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"])],
    )


def test_the_kuberay_pods_and_volume_pass_the_schemas_of_kubernetes(kuberay):
    volume, _, pods = kuberay
    kubernetes_validate.validate(volume, "1.33", strict=True)
    for pod in pods:
        kubernetes_validate.validate({"apiVersion": "v1", "kind": "Pod"} | pod, "1.33", strict=True)


def test_the_images_user_may_write_to_the_volume_and_the_image_has_what_an_install_needs(kuberay):
    lines = [line.split() for line in (ROOT / "cluster/Dockerfile").read_text().splitlines() if line]
    (user,) = (int(line[1]) for line in lines if line[0] == "USER")
    assert user == kuberay[2][0]["spec"]["securityContext"]["fsGroup"] != 0
    copied = {name for line in lines if line[0] == "COPY" for name in line[1:-1]}
    assert copied == set(yaml.safe_load((ROOT / "cluster/aws.yaml").read_text())["file_mounts"].values())


def test_rays_autoscaler_reads_the_kuberay_groups(kuberay):
    cluster = kuberay[1]["rayClusterSpec"]
    assert cluster["rayVersion"] == version("ray")
    config = _derive_autoscaling_config_from_ray_cr({"metadata": {"name": "a", "namespace": "b"}, "spec": cluster})
    head, workers = config["available_node_types"].values()
    assert head["resources"]["CPU"] == 0
    assert (workers["max_workers"], workers["resources"]["CPU"], workers["resources"]["GPU"]) == (8, 4, 1)


def test_the_kuberay_command_is_valid_and_writes_to_the_volume(kuberay, tmp_path):
    volume, job, (head, _) = kuberay
    program, *arguments = shlex.split(job["entrypoint"])
    (mount,), (claim,) = head["spec"]["containers"][0]["volumeMounts"], head["spec"]["volumes"]
    assert (claim["name"], claim["persistentVolumeClaim"]["claimName"]) == (mount["name"], volume["metadata"]["name"])
    assert Path(arguments[arguments.index("--out") + 1]).is_relative_to(mount["mountPath"])
    # The last of a repeated option wins. Getting as far as the data shows that the others were understood.
    ended = run_study(*arguments, "--out", tmp_path, "--dataset", tmp_path / "absent.csv")
    assert program == "study"
    assert "absent.csv" in ended.stderr
