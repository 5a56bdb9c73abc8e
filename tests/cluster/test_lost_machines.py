"""Machines of testbed.py that vanish in mid-search, with the study in a bucket on the laptop."""

import json
import shlex
import shutil
import sys

import pytest

from study.store.reader import Study
from tests import s3_server
from tests.cluster import testbed
from tests.cluster.testbed import ADDRESSES, HOME, output_of, wait_for
from tests.support import ROOT, TINY, demo_rows, predictions_by_run, stored, wait_until, work_here, write_csv
from trainers.pretrained.model_files import find_model

pytestmark = [pytest.mark.cluster, pytest.mark.faults]

CLIENT = s3_server.client_settings(ADDRESSES["laptop"], 8333)
# Ray notices a dead node in a few seconds, and not in a minute.
SETTINGS = CLIENT | {"PYTHONPATH": str(ROOT), "RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": "0" * 64}
SETTINGS |= {
    "RAY_USAGE_STATS_REPORT_URL": "",
    "RAY_health_check_period_ms": "1000",
    "RAY_health_check_timeout_ms": "3000",
}
PYTHON = f"env {shlex.join(f'{key}={value}' for key, value in SETTINGS.items())} {sys.executable}"


@pytest.fixture(scope="module")
def bed():
    assert s3_server.WEED, "needs SeaweedFS's `weed`"
    with testbed.testbed() as bed:
        shutil.copy(s3_server.WEED, weed := bed.home("laptop") / "bin/weed")
        command = s3_server.server_command(
            weed.parent.with_name("s3"), f"{HOME}/s3", ADDRESSES["laptop"], range(8333, 8341)
        )
        bed.start("laptop", f"weed {shlex.join(command[1:])} > ~/s3/log 2>&1")
        ready = f"from tests.s3_server import *; wait_until(lambda: has_its_bucket({CLIENT}))"
        bed.run("laptop", f"{PYTHON} -c {shlex.quote(ready)}")
        yield bed


def start_ray(bed, name):
    """On a machine that has just been switched on."""
    bed.power_off(name)
    bed.boot(name)
    # Without it, Ray would ask the cloud metadata address.
    (bed.home(name) / "ray_bootstrap_config.yaml").write_text("{}")
    role = "--head --include-dashboard=false" if name == "head" else f"--address={ADDRESSES['head']}:6379"
    ray = f"{PYTHON} -m ray.scripts.scripts start --disable-usage-stats --node-ip-address={ADDRESSES[name]}"
    bed.run(name, f"{ray} {role} > ~/ray.log 2>&1")


def new_cluster(bed):
    """No machine keeps anything from its disk."""
    for name in ("head", "worker1"):
        bed.power_off(name)
        shutil.rmtree(bed.root / name)
        bed.furnish(name)
    for name in ("head", "worker1"):
        start_ray(bed, name)
    write_csv(bed.home("head") / "intents.csv", demo_rows(8))
    shutil.copytree(find_model(TINY).folder, bed.home("head") / "encoder")


def search(bed, name, options):
    where = f"--dataset intents.csv --model encoder --address auto --concurrency 1 --out s3://studies/{name}"
    return bed.start("head", f"{PYTHON} -m study search {where} {options}")


def in_the_bucket(bed, name):
    """A copy on the laptop. Arrow's files hold how long each job took, so one that ran again would differ."""
    copy = f"from study.store.reader import *; files_in('s3://studies/{name}').copy_to(Disk(Path('{HOME}/{name}')))"
    bed.run("laptop", f"{PYTHON} -c {shlex.quote(copy)}")
    return bed.home("laptop") / name


def wait_for_the_log(bed, driver, sign):
    """Wait until the head's own copy of study.log has this text. The bucket gets that file only at the end."""
    buckets = bed.home("head") / ".cache/study/buckets"
    wait_until(lambda: any(sign in log.read_text() for log in buckets.glob("*/*/study.log")), driver)


def results_in(folder):
    return {path: path.read_bytes() for table in ("trials", "winners", "runs") for path in folder.glob(f"{table}/*")}


def test_a_new_cluster_keeps_all_that_had_finished_before_the_head_and_its_disk_were_destroyed(
    bed, tmp_path, monkeypatch
):
    options, kept = "--space default --trials 5 --seeds 8 --set encoder.epochs=2", {}
    for sign in ("Trial 1 of", "Seed 1 of", None):
        new_cluster(bed)
        driver = search(bed, "head-lost", options)
        if sign:
            wait_for_the_log(bed, driver, sign)
            bed.power_off("head")
        else:
            output_of(driver)
        now = results_in(folder := in_the_bucket(bed, "head-lost"))
        assert now.items() > kept.items()
        kept = now
    monkeypatch.chdir(bed.home("head"))
    monkeypatch.setenv("STUDY_FP32", "1")
    same = {"space": "default", "trials": 5, "seeds": 8, "set": {"encoder.epochs": 2}}
    work_here(dataset="intents.csv", model="encoder", out=tmp_path, **same)
    assert len(stored(folder, "runs")) == 8
    assert predictions_by_run(folder) == predictions_by_run(tmp_path)
    assert [t["rankings"] for t in Study(folder).records("trials")] == [
        t["rankings"] for t in stored(tmp_path, "trials")
    ]


HANGING = """
import time
from pathlib import Path

from trainers.detectors.neighbours import Neighbours


class Hanging(Neighbours):
    def fit(self, train, dev):
        with (log := Path.home() / "fits").open("a") as file:
            print(train.vectors.sum(), file=file)
        if len(log.read_text().split()) in (2, 4, 6, 8, 10):
            time.sleep(600)
        return super().fit(train, dev)
"""


def test_five_losses_of_a_workers_node_fail_no_job_and_repeat_no_finished_fold(bed):
    new_cluster(bed)
    (bed.home("head") / "mine.py").write_text(HANGING)
    space = {"method": "ce+mine:Hanging", "encoder.epochs": 0, "boundary.keep": {"low": 0.5, "high": 0.99}}
    (bed.home("head") / "space.yaml").write_text(json.dumps(space))
    driver, log = (
        search(bed, "nodes-lost", "--space space.yaml --allow-import mine --seeds 1"),
        bed.home("worker1") / "fits",
    )
    for fits in (2, 4, 6, 8, 10):
        wait_for(lambda: driver.poll() is not None or (log.exists() and len(log.read_text().split()) == fits))  # noqa: B023
        start_ray(bed, "worker1")
    assert output_of(driver).count("another worker goes on") == 5
    (trial,), fits = stored(in_the_bucket(bed, "nodes-lost"), "trials"), log.read_text().split()
    assert (trial["state"], len(trial["rankings"])) == ("COMPLETE", 6)
    assert [fits[:11].count(fold) for fold in dict.fromkeys(fits[:11])] == [1, 2, 2, 2, 2, 2]


def test_slurm_goes_on_before_its_limit_and_after_preemption_but_not_after_scancel(bed):
    for name in ("head", *testbed.WORKERS):
        bed.power_off(name)
    for name in testbed.WORKERS:
        bed.boot(name)
    bed.start_slurm()
    # This stands for Ray and for `study`, as tests/cluster/test_commands.py runs the script with the real ones.
    (programs := bed.home("worker1") / "study-env/bin").mkdir(parents=True)
    scripts = {
        "ray": 'touch "$HOME/ray_current_cluster"; exec sleep 999',
        "study": 'echo "$1" >> ~/goes; [ "$(wc -l < ~/goes)" = 2 ] || exec sleep 999',
    }
    for name, script in scripts.items():
        (programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (programs / name).chmod(0o755)
    goes, submit = (
        bed.home("worker1") / "goes",
        f"sbatch --parsable --nodes=1 --nodelist=worker1 {{}} {ROOT}/cluster/slurm.sbatch {{}}",
    )

    def state_after(options, name, event):
        goes.unlink(missing_ok=True)
        job = bed.run("worker1", submit.format(options, name)).strip()
        wait_for(goes.exists)
        bed.run("worker1", event.format(job))
        wait_for(lambda: not bed.run("worker1", "squeue --noheader"))
        return goes.read_text().split(), bed.run("worker1", f"scontrol show job {job}").split("JobState=")[1].split()[0]

    assert state_after("--time=3", "limit", "true") == (["limit"] * 2, "COMPLETED")
    urgent = "sbatch --partition=urgent --nodelist=worker1 --exclusive --mem=1G --wrap true"
    assert state_after("", "preempted", urgent) == (["preempted"] * 2, "COMPLETED")
    assert state_after("", "cancelled", "scancel {}") == (["cancelled"], "CANCELLED")
