"""A laptop, a head and two workers on one machine. Needs root, sshd, rsync and iproute2.

Each is a network namespace on a private bridge with no route out, and has its own processes, host name,
home and /tmp. None can see another's files.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import yaml

from tests.support import ROOT, wait_until

ADDRESSES = {"laptop": "10.77.0.9", "head": "10.77.0.10", "worker1": "10.77.0.11", "worker2": "10.77.0.12"}
HOME = "/mnt"
# These choose numpy's kernels. With others than the test's own, a machine would round differently.
BLAS_SETTINGS = {name: value for name, value in os.environ.items() if name.startswith("OPENBLAS_")}


def sh(command):
    subprocess.run(command, shell=True, check=True, capture_output=True)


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
        resources = f"RAY_OVERRIDE_RESOURCES='{{\"CPU\": {cpus}}}'"
        blas = shlex.join(f"{key}={value}" for key, value in BLAS_SETTINGS.items())
        # bf16's rounding would hide a fault in how ranks combine their gradients.
        (home / ".bashrc").write_text(f"export {resources} {blas} HF_HUB_OFFLINE=1 STUDY_FP32=1\n")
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

    def power_off(self, name):
        """All its processes die at once."""
        if machine := self.machines.pop(name, None):
            machine.kill()
            machine.wait()

    def laptop(self, *arguments, check=True):
        """Run a command on the laptop, in the checkout."""
        (first,) = psutil.Process(self.machines["laptop"].pid).children()
        enter = ["nsenter", "--target", str(first.pid), "--all", "bash", "-c"]
        command = f"cd {shlex.quote(str(ROOT))} && {shlex.join(map(str, arguments))}"
        env = {"HOME": HOME, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "LANG": "C.UTF-8"}
        env |= {"RAY_USAGE_STATS_ENABLED": "0", "TERM": "dumb"} | BLAS_SETTINGS
        ended = subprocess.run(
            [*enter, command],
            env=env,
            text=True,
            input="",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=600,
        )
        assert not check or ended.returncode == 0, ended.stdout
        return ended

    def write_cluster_file(self):
        """Ours, changed only in addresses, credentials and the install step."""
        config = yaml.safe_load((ROOT / "cluster/cluster.yaml").read_text())
        config["provider"] |= {"head_ip": ADDRESSES["head"], "worker_ips": [ADDRESSES["worker1"], ADDRESSES["worker2"]]}
        config["auth"] = {"ssh_user": "root", "ssh_private_key": f"{HOME}/.ssh/key"}
        config["setup_commands"] = [f"echo 'export PATH={Path(sys.executable).parent}:$PATH' >> ~/.bashrc"]
        shutil.copy(self.root / "key", self.home("laptop") / ".ssh/key")
        (self.home("laptop") / "cluster.yaml").write_text(yaml.safe_dump(config))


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
        bed.write_cluster_file()
        yield bed
