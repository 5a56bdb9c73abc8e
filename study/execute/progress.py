"""One live display on a terminal, plain lines elsewhere, and `progress.json` for `study status`."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from study.text import duration, printable
from trainers.common.files import write_atomically

PROGRESS = "progress.json"
# A trial trains on two thirds of the intents, and on average for nearly two folds.
TRIAL_COST_IN_RUNS = 1.2


@dataclass(frozen=True)
class Counts:
    trials_done: int = 0
    trials: int = 0
    best: float | None = None
    runs_done: int = 0
    runs_failed: int = 0
    runs: int = 0

    @property
    def work_left(self) -> float:
        return TRIAL_COST_IN_RUNS * (self.trials - self.trials_done) + self.runs - self.runs_done - self.runs_failed

    def __str__(self) -> str:
        parts = [f"trials {self.trials_done}/{self.trials}"] if self.trials else []
        parts += [f"best {self.best:.2f}"] if self.best is not None else []
        parts += [f"seeds {self.runs_done}/{self.runs}"]
        return ", ".join(parts + ([f"{self.runs_failed} failed"] if self.runs_failed else []))


class Progress:
    def __init__(self, console: Console, folder: Path, check_stop: Callable[[], object]) -> None:
        self.console, self.folder, self.check_stop = console, folder, check_stop
        self.counts, self.activity = Counts(), "starting"
        self._start, self._work_at_start = time.monotonic(), 0.0
        self._ends_at: float | None = None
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

    def begin(self, counts: Counts) -> None:
        self._start, self._work_at_start = time.monotonic(), counts.work_left
        self.note(f"Study {self.folder}", counts)

    def note(self, line: str, counts: Counts, routine: bool = False) -> None:
        """On a terminal, the bars stand for the routine lines."""
        self.counts = counts
        if (done := self._work_at_start - counts.work_left) > 0:
            now = time.monotonic()
            self._ends_at = now + (now - self._start) * counts.work_left / done
        if not self.console.is_interactive:
            self._say(f"[{counts}{self._time_left(', ')}] {line}")
        elif not routine:
            self._say(line)
        self._save()

    def tick(self, slots: int, waiting_for: str | None) -> None:
        self.check_stop()
        activity = f"waiting for {waiting_for}" if waiting_for else f"room for {slots} at a time"
        if activity != self.activity:
            self.activity = activity
            if not self.console.is_interactive:
                self._say(f"[{self.counts}] {activity[0].upper()}{activity[1:]}")
            self._save()

    def _say(self, line: str) -> None:
        self.console.print(Text(printable(line)), soft_wrap=True)

    def _seconds_left(self) -> float | None:
        return None if self._ends_at is None else max(self._ends_at - time.monotonic(), 0)

    def _time_left(self, before: str) -> str:
        seconds = self._seconds_left()
        return f"{before}about {duration(seconds)} left" if seconds else ""

    def _save(self) -> None:
        state = {
            "counts": asdict(self.counts),
            "activity": self.activity,
            "seconds_left": self._seconds_left(),
        }
        write_atomically(self.folder / PROGRESS, json.dumps(state))

    def _draw(self) -> Group:
        counts, bars = self.counts, Table.grid(padding=(0, 1))
        best = "" if counts.best is None else f"best so far {counts.best:.2f}"
        failed = f"{counts.runs_failed} failed" if counts.runs_failed else ""
        for name, done, total, remark in (
            ("Trials", counts.trials_done, counts.trials, best),
            ("Seeds", counts.runs_done, counts.runs, failed),
        ):
            if total:
                bars.add_row(name, ProgressBar(total, done, width=32), f"{done}/{total}", remark)
        elapsed = duration(time.monotonic() - self._start)
        self._spinner.update(text=Text(f"{elapsed}{self._time_left(', ')}; {self.activity}"))
        return Group(bars, self._spinner)
