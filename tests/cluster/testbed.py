"""A laptop, a head and two workers on one machine. Needs root, sshd, rsync, iproute2 and Slurm.

Each is a network namespace on a private bridge with no route out, and has its own processes, host name,
home and /tmp. None can see another's files.
"""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from tests.cluster import memory_gauge
from tests.support import ROOT, wait_until

ADDRESSES = {"laptop": "10.77.0.9", "head": "10.77.0.10", "worker1": "10.77.0.11", "worker2": "10.77.0.12"}
WORKERS = {"worker1", "worker2"}
HOME = "/mnt"
PYTHON_VERSION = sysconfig.get_python_version()
# These choose numpy's kernels. With others than the test's own, a machine would round differently.
BLAS_SETTINGS = {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")}
# Without internet, pip must find the libraries in place: they are the test's own. It installs only the project.
OFFLINE = {
    "PYTHONPATH": sysconfig.get_path("purelib"),
    "PIP_CONFIG_FILE": os.devnull,
    "PIP_NO_INDEX": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    # pip reads this backwards: 0 builds with the hatchling at hand.
    "PIP_NO_BUILD_ISOLATION": "0",
    "HF_HUB_OFFLINE": "1",
}
# Each node claims the CPUs, the memory and the GPU that slurm.sbatch asks for. Ray finds no GPU there.
SLURM_FILES = {
    "slurm.conf": """
        ClusterName=study
        SlurmctldHost=worker1
        StateSaveLocation=/tmp/slurm-state
        SlurmdSpoolDir=/tmp/slurm-spool
        SlurmctldLogFile=/tmp/slurmctld.log
        SlurmdLogFile=/tmp/slurmd.log
        ProctrackType=proctrack/linuxproc
        SelectType=select/cons_tres
        SlurmdParameters=config_overrides
        GresTypes=gpu
        NodeName=worker[1-2] CPUs=4 RealMemory=40000 Gres=gpu:1
        PartitionName=all Nodes=ALL Default=YES
        PartitionName=urgent Nodes=ALL PriorityTier=2
        PreemptType=preempt/partition_prio
        PreemptMode=CANCEL
        AuthInfo=cred_expire=5
        SchedulerParameters=sched_interval=2
    """,
    "gres.conf": "Name=gpu File=/dev/full",
    # It is never used, but the plugin for version 2 would look for systemd at the start.
    "cgroup.conf": "CgroupPlugin=cgroup/v1",
}


def sh(command):
    subprocess.run(command, shell=True, check=True, capture_output=True)


def output_of(process, fails=False):
    output, _ = process.communicate(timeout=600)
    assert bool(process.returncode) == fails, output
    return output


def wait_for(condition):
    """It looks seldom, as the machines need the cores."""
    wait_until(lambda: condition() or time.sleep(0.2))


class Testbed:
    __test__ = False

    def __init__(self, root):
        self.root, self.prefix, self.machines = root, root.name, {}

    def home(self, name):
        """As the test sees it. On the machine it is `HOME`."""
        return self.root / name / "home"

    def wire(self, cleanup):
        for name in ("switch", *ADDRESSES):
            sh(f"ip netns add {self.prefix}-{name}")
            cleanup.callback(sh, f"ip netns delete {self.prefix}-{name}")
        switch = f"ip -n {self.prefix}-switch"
        sh(f"{switch} link add name hub type bridge && {switch} link set dev hub up")
        for name, address in ADDRESSES.items():
            own = f"ip -n {self.prefix}-{name}"
            sh(f"{switch} link add name {name} type veth peer name eth0 netns {self.prefix}-{name}")
            sh(f"{switch} link set dev {name} master hub up")
            sh(f"{own} addr add {address}/24 dev eth0 && {own} link set eth0 up && {own} link set lo up")

    def furnish(self, name):
        folder, home = self.root / name, self.home(name)
        (home / ".ssh").mkdir(parents=True)
        (folder / "tmp").mkdir()
        shutil.copy(self.root / "key.pub", home / ".ssh/authorized_keys")
        # Two real cores serve all. With none on the head, every job must cross the network.
        cpus = 1 if name.startswith("worker") else 0
        settings = OFFLINE | BLAS_SETTINGS | {"RAY_OVERRIDE_RESOURCES": f'{{"CPU": {cpus}}}'}
        settings |= {"PATH": f"{HOME}/bin:{Path(sys.executable).resolve().parent}:/usr/sbin:/usr/bin:/sbin:/bin"}
        # bf16's rounding would hide a fault in how ranks combine their gradients.
        settings |= {"STUDY_FP32": "1", "SLURM_CONF": f"{HOME}/slurm/slurm.conf"}
        # Under SSH, the shell that starts a Ray worker reads this file too, so it must keep what Ray put on the path.
        libraries = f'export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}"{shlex.quote(settings.pop("PYTHONPATH"))}'
        exports = shlex.join(f"{key}={value}" for key, value in settings.items())
        (home / ".bashrc").write_text(f"{libraries}\nexport {exports}\n")
        # pip writes no command for a library that it finds in place. These run with the PATH's first Python.
        (home / "bin").mkdir()
        for program in ("ray", "pip"):
            script = Path(shutil.copy(Path(sys.executable).with_name(program), home / "bin"))
            script.write_text(f"#!/usr/bin/env python\n{script.read_text()}")
        (home / ".profile").write_text(". ~/.bashrc\n")
        users = [line for line in Path("/etc/passwd").read_text().splitlines() if not line.startswith("root:")]
        (folder / "passwd").write_text("\n".join([f"root:x:0:0::{HOME}:/bin/bash", *users, ""]))
        (folder / "hosts").write_text("127.0.0.1 localhost\n" + "".join(f"{a} {n}\n" for n, a in ADDRESSES.items()))
        shutil.copy(self.root / "key", folder / "tmp/host_key")

    def boot(self, name):
        folder = self.root / name
        # The checkout or its environment may be under the /tmp that is about to be replaced.
        kept = [path for path in (ROOT, Path(sys.prefix)) if path.is_relative_to("/tmp")]
        script = [
            f"hostname {name}",
            *(f"mkdir -p {folder}{path} && mount --bind {path} {folder}{path}" for path in kept),
            f"mount --bind {folder}/passwd /etc/passwd && mount --bind {folder}/hosts /etc/hosts",
            f"mount --bind {folder}/home {HOME} && mount --rbind {folder}/tmp /tmp",
            f"mount -t tmpfs none {self.root} && mount -t tmpfs none /dev/shm",
            "mount -t tmpfs none /run && mkdir /run/sshd",
            "/usr/sbin/sshd -f /dev/null -h /tmp/host_key -o StrictModes=no -o UsePAM=yes -o PasswordAuthentication=no",
            # The shell stays as process 1, to reap orphans.
            "touch /tmp/booted && while true; do sleep 1; done",
        ]
        (folder / "tmp/booted").unlink(missing_ok=True)
        isolate = "unshare --mount --uts --pid --fork --kill-child --mount-proc"
        command = [
            "nsenter",
            f"--net=/run/netns/{self.prefix}-{name}",
            *isolate.split(),
            "bash",
            "-c",
            " && ".join(script),
        ]
        self.machines[name] = subprocess.Popen(command, env={"PATH": os.environ["PATH"]}, stdin=subprocess.DEVNULL)
        wait_until((folder / "tmp/booted").exists, self.machines[name])

    def limit_memory(self, name, gigabytes):
        """Make the machine look like a container of this size, until it is switched off. Ray looks when it starts."""
        shutil.copy(memory_gauge.__file__, self.home(name))
        self.run(name, f"mount -t tmpfs none {memory_gauge.FOLDER}")
        gauge = self.start(name, f"python{PYTHON_VERSION} ~/memory_gauge.py {gigabytes * 10**9}")
        assert gauge.stdout.readline() == "ready\n"

    def power_off(self, name):
        """All its processes die at once."""
        if machine := self.machines.pop(name, None):
            machine.kill()
            machine.wait()

    def start(self, name, command):
        """A shell command: in the checkout on the laptop, and in the home on a node."""
        (first,) = psutil.Process(self.machines[name].pid).children()
        folder = "~/checkout" if name == "laptop" else "~"
        return subprocess.Popen(
            ["nsenter", "--target", str(first.pid), "--all", "bash", "-c", f". ~/.bashrc && cd {folder} && {command}"],
            env={"HOME": HOME, "PATH": os.environ["PATH"], "LANG": "C.UTF-8", "TERM": "dumb"},
            text=True,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def run(self, name, command, fails=False):
        return output_of(self.start(name, command), fails)

    def make_checkout(self):
        """The laptop's copy of ours, with an empty environment, and with the blanks of cluster.yaml filled in."""
        home = self.home("laptop")
        ignored = shutil.ignore_patterns(".*", "__pycache__", "studies", "build", "dist", Path(sys.prefix).name)
        shutil.copytree(ROOT, home / "checkout", ignore=ignored)
        self.run("laptop", f"python{PYTHON_VERSION} -m venv --without-pip .venv")
        with (home / ".bashrc").open("a") as file:
            file.write(". ~/checkout/.venv/bin/activate\n")
        shutil.copy(self.root / "key", home / ".ssh/study_cluster")
        path = home / "checkout/cluster/cluster.yaml"
        for blank, value in {
            "HEAD_ADDRESS": ADDRESSES["head"],
            "WORKER_ADDRESS_1": ADDRESSES["worker1"],
            "WORKER_ADDRESS_2": ADDRESSES["worker2"],
            "YOUR_USER": "root",
            # The libraries in place are for the test's Python, which is 3.11 in CI.
            "setup.sh 3.11": f"setup.sh {PYTHON_VERSION}",
        }.items():
            path.write_text(path.read_text().replace(blank, value))

    def start_slurm(self):
        """On the two workers, with its controller on the first."""
        key = os.urandom(128)
        munge = "mkdir /run/munge && munged --force --key-file ~/slurm/key --log-file /tmp/munge --seed-file /tmp/seed"
        for name in sorted(WORKERS):
            (folder := self.home(name) / "slurm").mkdir()
            (folder / "key").write_bytes(key)
            for file, text in SLURM_FILES.items():
                (folder / file).write_text("".join(f"{line.strip()}\n" for line in text.splitlines()))
            self.run(name, f"{munge} && slurmctld && slurmd" if name == "worker1" else f"{munge} && slurmd")
        wait_for(lambda: self.run("worker1", "sinfo --noheader --format '%D %t'") == "2 idle\n")


@contextmanager
def testbed():
    """With the workers still switched off."""
    with tempfile.TemporaryDirectory(prefix="study", dir="/var/tmp") as root, ExitStack() as cleanup:
        bed = Testbed(Path(root))
        sh(f"ssh-keygen -q -t ed25519 -N '' -f {root}/key")
        bed.wire(cleanup)
        for name in ADDRESSES:
            bed.furnish(name)
            cleanup.callback(bed.power_off, name)
        for name in ("laptop", "head"):
            bed.boot(name)
        bed.make_checkout()
        yield bed
