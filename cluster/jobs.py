"""What the dispatcher needs of the work that it runs."""

from collections.abc import Callable, Iterator
from typing import Any, Protocol

from cluster.resources import Resources
from trainers.common.gpu_faults import is_out_of_gpu_memory
from trainers.errors import BadInput, WorkFailed


class Job(Protocol):
    def steps(self, workbench: Any) -> Iterator[Any]:
        """Runs on a worker. If the worker dies, what is left of the job starts elsewhere."""


class RankGroup(Protocol):
    """The ranks of one trial."""

    resources: Resources
    """Each rank has these. Its worker has the same, unless it must leave an exclusive GPU to the first rank."""

    def run(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Call `work(workbench, *arguments)` on all ranks at once, and give the first rank's result."""


MakeWorkbench = Callable[[Resources, RankGroup | None], Any]
"""Called once in each worker process. What it makes is kept from job to job."""


class JobSource(Protocol):
    """Lives on the driver. It hands out jobs, and may make new ones from the results of others."""

    def next_job(self) -> Job | None:
        """None if there is nothing to do until a running job ends."""

    def resumed(self, job: Any) -> Job:
        """What is left of a job whose worker is gone."""

    def on_start(self, job: Any, node: str) -> None:
        """A worker on this host has taken it up."""

    def on_step(self, job: Any, outcome: Any) -> bool:
        """Whether the job should take another step."""

    def on_failure(self, job: Any, reason: str) -> None: ...

    def on_tick(self, slots: int, waiting_for: str | None) -> None:
        """Called several times a second. Raising here stops all work."""


class Opaque:
    """Carries a value past Tune, which would otherwise copy, flatten, print and keep it."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __deepcopy__(self, memo: Any) -> "Opaque":
        return self

    def __repr__(self) -> str:
        return "opaque"

    def take(self) -> Any:
        value, self.value = self.value, None
        return value


def describe(error: BaseException) -> str:
    error = getattr(error, "cause", None) or error
    text = " ".join(str(error).split())[:500]
    if isinstance(error, BadInput | WorkFailed):
        return text
    # torch has an error class for CUDA's memory, and only a message for the CPU's.
    if "MemoryError" in type(error).__name__ or "can't allocate memory" in text or is_out_of_gpu_memory(error):
        return f"Out of memory: {text} Lower encoder.batch_size, or give each trial more of the machine."
    return f"{type(error).__name__}: {text}"
