"""One live display on a terminal, plain lines elsewhere, and `progress.json` for `study status`."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from study.text import count, duration, printable
from trainers.errors import WorkFailed

PROGRESS = "progress.json"
# The time left is shown once so much steady work is done: in steps, and as a share of what is left.
_LEAST_STEPS = 3
_LEAST_SHARE = 0.15
_SECONDS_BETWEEN_SAVES = 1.0


@dataclass(frozen=True)
class Counts:
    """The counts say how far a command's work has come."""

    trials_done: int = 0
    trials: int = 0
    leader: str = ""
    runs_done: int = 0
    runs_failed: int = 0
    runs: int = 0
    work_left: float = 0.0
    """It is in the estimated seconds of one worker. The pace at which it shrinks gives the time left."""
    is_steady: bool = False
    """It is true if the latest work says how long the rest will take."""
    ends_by: float | None = None
    """Under a time limit, this is the end by `time.monotonic`. It is later than a limit that can't be kept."""

    @property
    def is_finished(self) -> bool:
        """Say whether all trials and runs have ended, and no work is left."""
        return self.trials_done >= self.trials and self.runs_done + self.runs_failed >= self.runs and not self.work_left

    def __str__(self) -> str:
        parts = []
        if self.trials:
            parts.append(f"trials {self.trials_done}/{self.trials}")
        if self.leader:
            parts.append(self.leader)
        parts.append(f"seeds {self.runs_done}/{self.runs}")
        if self.runs_failed:
            parts.append(f"{self.runs_failed} failed")
        return ", ".join(parts)


@dataclass
class Running:
    """This describes a job that a worker is running."""

    job: str
    node: str
    since: float
    """The job began at this `time.time`, which other processes can read too."""
    steps: int = 0


class Progress:
    """It shows how far the work is, and saves that for `study status`."""

    def __init__(self, console: Console, save: Callable[[str], object], check_stop: Callable[[], object]) -> None:
        self.console = console
        self.save = save
        self.check_stop = check_stop
        self.counts = Counts()
        self.activity = "starting"
        self.running: dict[int, Running] = {}
        self._start = self._saved_at = time.monotonic()
        self._steady_since: tuple[float, float] | None = None
        self._steady_steps = 0
        self._ends_at: float | None = None
        self._saved_state: dict[str, Any] = {}
        self._clock_offset = time.time() - time.monotonic()
        self._spinner = Spinner("dots")
        self._live = Live(
            console=console,
            get_renderable=self._draw,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def __enter__(self) -> Self:
        if self.console.is_interactive:
            self._live.start(refresh=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()
        self.running.clear()
        # Whatever has stopped the work is the better message.
        with suppress(WorkFailed):
            self._save()

    def begin(self, line: str, counts: Counts) -> None:
        """Start the clock, and show and save the first line and counts."""
        self._start = time.monotonic()
        self.note(line, replace(counts, is_steady=False))
        self._save()

    def note(self, line: str, counts: Counts, routine: bool = False) -> None:
        """Take the new counts, and print this line. On a terminal, the bars stand in for a routine line."""
        self.counts = counts
        self._ends_at = counts.ends_by or self._estimated_end()
        if not self.console.is_interactive:
            self.say(f"[{counts}{self._time_left(', ')}] {line}")
        elif not routine:
            self.say(line)

    def _estimated_end(self) -> float | None:
        """Say when the work will end, if it keeps the pace that it has had since it became steady."""
        now = time.monotonic()
        work_left = self.counts.work_left
        if not self.counts.is_steady:
            self._steady_since = None
            return None
        if self._steady_since is None:
            self._steady_since = (now, work_left)
            self._steady_steps = 0
            return None
        self._steady_steps += 1
        since, work_left_then = self._steady_since
        work_done = work_left_then - work_left
        if self._steady_steps < _LEAST_STEPS or work_done <= _LEAST_SHARE * work_left:
            return None
        return now + (now - since) * work_left / work_done

    def tick(self, slots: int, waiting_for: str | None) -> None:
        """Stop if a signal has come. Otherwise show what the executor is doing, and save about once a second."""
        self.check_stop()
        activity = f"waiting for {waiting_for}" if waiting_for else f"running up to {count(slots, 'job')} at a time"
        has_changed = activity != self.activity
        if has_changed:
            self.activity = activity
            if not self.console.is_interactive:
                self.say(f"[{self.counts}] {activity[0].upper()}{activity[1:]}")
        if has_changed or time.monotonic() - self._saved_at > _SECONDS_BETWEEN_SAVES:
            self._save()

    def say(self, line: str) -> None:
        """Print one line as plain text, with no markup or control characters."""
        self.console.print(Text(printable(line)), soft_wrap=True)

    def _time_left(self, before: str) -> str:
        """Return a text such as "about 2 min left" after the prefix `before`, or "" if the time is not known."""
        if not self._ends_at:
            return ""
        seconds = self._ends_at - time.monotonic()
        if seconds <= 0:
            return ""
        qualifier = "up to" if self.counts.ends_by else "about"
        return f"{before}{qualifier} {duration(seconds)} left"

    def _save(self) -> None:
        """Save the progress as JSON, if it has changed since it was last saved."""
        self._saved_at = time.monotonic()
        state = {
            "counts": asdict(self.counts),
            "activity": self.activity,
            "ends_at": self._ends_at and round(self._ends_at + self._clock_offset),
            "running": list(map(asdict, self.running.values())),
        }
        if state != self._saved_state:
            self.save(json.dumps(state))
            self._saved_state = state

    def _draw(self) -> Group:
        """Build the live display: a bar each for trials and seeds, and a line with the time."""
        counts = self.counts
        bars = Table.grid(padding=(0, 1))
        failed = f"{counts.runs_failed} failed" if counts.runs_failed else ""
        for name, done, total, remark in (
            ("Trials", counts.trials_done, counts.trials, counts.leader),
            ("Seeds", counts.runs_done, counts.runs, failed),
        ):
            if total:
                bars.add_row(name, ProgressBar(total, done, width=32), f"{done}/{total}", remark)
        elapsed = duration(time.monotonic() - self._start)
        self._spinner.update(text=Text(f"{elapsed}{self._time_left(', ')}; {self.activity}"))
        return Group(bars, self._spinner)
