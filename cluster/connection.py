"""A connection to Ray: to a running cluster, or to a private one that lives as long as the work."""

import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from cluster.resources import usable_cpus
from cluster.versions import package_folders
from trainers.common.cache_location import cache_folder
from trainers.errors import BadInput, MachineFault

_PREFIX = "study-ray-"
# Ray puts sockets about 70 characters below its folder, and a socket's path may have about 104.
_LONGEST_TEMPORARY_ROOT = 16
# Ray gives its processes half a minute to come up, and has no setting for that.
_STARTS = 3

_EVERY_DRIVER = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
    "RAY_DEDUP_LOGS": "0",
}


def ray_address(given: str | None) -> str | None:
    """The cluster to join, or None for a private Ray."""
    address = given or os.environ.get("RAY_ADDRESS")
    return None if address == "local" else address or None


def private_environment(scratch: Path) -> dict[str, str]:
    """What keeps a private Ray on loopback, and from contacting anything."""
    home = scratch / "home"
    home.mkdir()
    # Unless this file exists, Ray asks the cloud metadata address which cloud it is on.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return _EVERY_DRIVER | {
        "HOME": str(home),
        # Whatever is found through the home must stay where it was.
        "STUDY_CACHE_DIR": str(cache_folder()),
        "PYTHONUSERBASE": os.environ.get("PYTHONUSERBASE", str(Path.home() / ".local")),
        "HF_HUB_OFFLINE": "1",
        # On a desktop whose other programs fill the memory, Ray's monitor would kill jobs that could have finished.
        "RAY_memory_monitor_refresh_ms": "0",
        # At Ray's own 15, a study starves beside any other work.
        "RAY_worker_niceness": os.environ.get("RAY_worker_niceness", "0"),  # noqa: SIM112
        # Despite its name, this is what binds Ray to loopback, on Linux too.
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        # Each step frees and takes the same large blocks. glibc would hand them back to the kernel.
        "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
        "MALLOC_TRIM_THRESHOLD_": str(256 << 20),
    }


@contextmanager
def environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def connected(address: str | None, cpus: int | None = None, gpus: int | None = None) -> Iterator[Path]:
    """Gives a scratch folder. `cpus` and `gpus` replace what a private Ray would find on this machine."""
    with _scratch_folder() as scratch, _joined(address) if address else _private(scratch, cpus, gpus):
        yield scratch


@contextmanager
def _joined(address: str) -> Iterator[None]:
    if address.startswith(("ray://", "http://", "https://")):
        raise BadInput(
            f"'{address}' is a client or dashboard address. Run the command on a node of the cluster, "
            "by `ray submit` or `ray job submit`, with --address auto."
        )
    # Inside a Ray job, Ray would refuse our `py_modules` if the job has some too. Ours include those.
    with environment(_EVERY_DRIVER | {"RAY_OVERRIDE_JOB_RUNTIME_ENV": "1"}):
        import ray

        try:
            try:
                ray.init(address=address, runtime_env=_code_to_send())
            except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
                raise BadInput(
                    f"Cannot join Ray at '{address}': {_first_sentence(error)}. "
                    "Run the command on one of its nodes, with its token, or leave out --address."
                ) from None
            yield
        finally:
            ray.shutdown()


def _code_to_send() -> dict[str, Any]:
    """Return a `runtime_env` that gives every node our packages, ahead of any version that it has installed."""
    job = json.loads(os.environ.get("RAY_JOB_CONFIG_JSON_ENV_VAR", "{}"))
    job_modules = job.get("runtime_env", {}).get("py_modules", [])
    return {"py_modules": [*map(str, package_folders()), *job_modules], "excludes": ["__pycache__"]}


@contextmanager
def _private(scratch: Path, cpus: int | None, gpus: int | None) -> Iterator[None]:
    others = set(psutil.Process().children(recursive=True))
    with environment(private_environment(scratch)):
        import ray
        from ray._private import ray_constants
        from ray._private.authentication.authentication_token_setup import AuthenticationTokenLoader
        from ray._private.utils import get_num_cpus

        if ray.is_initialized():
            raise BadInput("This process is already connected to Ray. Call ray.shutdown() first.")
        # Ray reads its switch once, on import, which a calling program may have done before us.
        was_enabled, ray_constants.ENABLE_RAY_CLUSTER = ray_constants.ENABLE_RAY_CLUSTER, False
        # Ray heeds a container's limit, but not the affinity.
        cpus = cpus or min(get_num_cpus(), usable_cpus())
        try:
            for tried in range(1, _STARTS + 1):
                AuthenticationTokenLoader.instance().reset_cache()
                try:
                    ray.init(
                        address="local",
                        num_cpus=cpus,
                        num_gpus=gpus,
                        include_dashboard=False,
                        object_store_memory=1 << 30,
                        _temp_dir=str(scratch),
                    )
                    break
                except Exception as error:  # When it has waited too long, Ray raises a plain one.
                    if tried == _STARTS:
                        raise _did_not_start(error) from None
                    logging.getLogger(__name__).warning("Ray has not started. Trying again.")
                    _stop_ray(others)
            yield
        finally:
            _stop_ray(others)
            ray_constants.ENABLE_RAY_CLUSTER = was_enabled
            AuthenticationTokenLoader.instance().reset_cache()


def _stop_ray(others: set[psutil.Process]) -> None:
    import ray

    ours = set(psutil.Process().children(recursive=True)) - others
    ray.shutdown()
    # A worker in the middle of a step outlives `shutdown`, and so does all of a start that failed.
    for process in ours:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _did_not_start(error: Exception) -> MachineFault:
    return MachineFault(
        f"Ray did not start in {_STARTS} tries ({_first_sentence(error)}). Usually the machine is too busy: "
        f"its load is {psutil.getloadavg()[0]:.1f} on {usable_cpus()} CPUs. Stop other work and give the same command "
        "again. `study run --executor process` needs no Ray."
    )


def _first_sentence(error: Exception) -> str:
    return str(error).strip().split("\n")[0].split(". ")[0].rstrip(".")[:200] or type(error).__name__


@contextmanager
def _scratch_folder() -> Iterator[Path]:
    root = Path(tempfile.gettempdir())
    root = root if len(os.fsencode(root)) <= _LONGEST_TEMPORARY_ROOT else Path("/tmp")
    _remove_abandoned(root)
    scratch = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=root))
    with FileLock(scratch / "lock"):
        (scratch / "claimed").touch()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _remove_abandoned(root: Path) -> None:
    """A killed driver cannot tidy up, but its lock dies with it."""
    for folder in root.glob(f"{_PREFIX}*"):
        with suppress(OSError, Timeout):
            if (folder / "claimed").stat().st_uid == os.getuid():
                with FileLock(folder / "lock", blocking=False):
                    shutil.rmtree(folder)
