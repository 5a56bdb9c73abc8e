"""One live display on a terminal, a few plain lines elsewhere, and `progress.json` for `study status`."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from study.text import count, duration, printable
from trainers.errors import WorkFailed

PROGRESS = "progress.json"
LOG = "study.log"
# The time left is shown once so much steady work is done: in steps, and as a share of what is left.
_LEAST_STEPS = 3
_LEAST_SHARE = 0.15
_SECONDS_BETWEEN_SAVES = 1.0
_SECONDS_BETWEEN_LINES = 60.0


class Phase(NamedTuple):
    """A phase is one kind of work that is under way, such as a search's trials."""

    name: str
    """It says what is being done, as in "Trying settings"."""
    unit: str
    """It says what is counted, as in "trial". It may be empty."""
    done: int
    total: int | None
    """It is None if a time limit decides how many there will be."""
    remark: str = ""

    def __str__(self) -> str:
        """Name the phase and the piece that it is on, as in "Trying settings: trial 4 of 20, best so far 87.1"."""
        position = str(self.done + 1) if self.total is None else f"{min(self.done + 1, self.total)} of {self.total}"
        piece = f"{self.unit} {position}" if self.unit else position
        return f"{self.name}: {piece}, {self.remark}" if self.remark else f"{self.name}: {piece}"


@dataclass(frozen=True)
class Counts:
    """The counts say how far a command's work has come."""

    phases: tuple[Phase, ...] = ()
    """Several are under way at once if there are several searches or workers. There is none at the end."""
    trials_done: int = 0
    trials: int = 0
    winner: str = ""
    """If there is one search and it has ended, this names what has won, as in "trial 3"."""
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
        """Name the phases that are under way. If there are none, count what is done."""
        if self.phases:
            return ". ".join(map(str, self.phases))
        text = f"{self.runs_done} of {count(self.runs, 'run')} done"
        if self.trials:
            text = f"{self.trials_done} of {count(self.trials, 'trial')} and {text}"
        if self.runs_failed:
            text += f", {self.runs_failed} failed"
        return f"{text}; {self.winner} won" if self.winner else text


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
        self._start = self._saved_at = self._printed_at = time.monotonic()
        self._printed_phases: tuple[Phase, ...] = ()
        self._printed_names: set[str] = set()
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
        """Take the new counts, and print this line unless it is routine. The phases stand in for routine lines."""
        self.counts = counts
        self._ends_at = counts.ends_by or self._estimated_end()
        if not routine:
            self.say(line)
        self._print_phases_if_due()

    def _print_phases_if_due(self) -> None:
        """Without a live display, print the phases when a new one begins, and otherwise at most once a minute."""
        phases = self.counts.phases
        if self.console.is_interactive or not phases or phases == self._printed_phases:
            return
        # Several searches go through the same phases in turn, and only the first time is news.
        new_names = {phase.name for phase in phases} - self._printed_names
        if new_names or time.monotonic() - self._printed_at >= _SECONDS_BETWEEN_LINES:
            self.say(f"{self.counts}{self._time_left(', ')}")
            self._printed_at = time.monotonic()
            self._printed_phases = phases
            self._printed_names |= new_names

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
                self.say(f"{activity[0].upper()}{activity[1:]}")
        self._print_phases_if_due()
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
        """Build the live display: a bar for each phase, and a line with the time."""
        bars = Table.grid(padding=(0, 1))
        for phase in self.counts.phases:
            bars.add_row(ProgressBar(phase.total, phase.done, width=20), Text(str(phase)))
        elapsed = duration(time.monotonic() - self._start)
        self._spinner.update(text=Text(f"{elapsed}{self._time_left(', ')}; {self.activity}"))
        return Group(bars, self._spinner)


def add_to_log(log: Path, line: str) -> None:
    """Add a line to a study's log, with the date and time."""
    # A full disk is reported by the write that matters.
    with suppress(OSError), log.open("a", encoding="utf-8") as file:
        print(time.strftime("%Y-%m-%d %H:%M:%S"), printable(line), file=file)
