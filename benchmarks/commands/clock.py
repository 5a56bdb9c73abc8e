"""The CPU time of a piece of work, whether it is done in this process or in a command that it starts."""

import resource
from collections.abc import Callable


def cpu_seconds(work: Callable[[], object]) -> float:
    """Do the work, and return its user and system time over all threads and ended child processes."""
    start = _used_so_far()
    work()
    return _used_so_far() - start


def _used_so_far() -> float:
    usages = resource.getrusage(resource.RUSAGE_SELF), resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)
