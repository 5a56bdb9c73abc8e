"""Handing a study's results to a tracker, whose faults never cost the study anything."""

from collections.abc import Callable, Iterable, Iterator, Set
from importlib.util import find_spec
from pathlib import Path

from study.reports.tracking.entries import TrackedEntry, Tracker
from study.store.reader import Record, Study
from trainers.errors import BadInput

_KEPT_IN = {"mlflow": "mlflow.db", "tensorboard": "tensorboard"}


def check_tracker(name: str | None) -> None:
    """Raise `BadInput` if the named tracker's library is not installed."""
    if name == "mlflow" and not find_spec("mlflow"):
        raise BadInput("--track mlflow needs MLflow. Run `pip install mlflow`, or choose --track tensorboard.")


class Tracking:
    """This hands each of a study's runs and trials to the named tracker once. With no name, it does nothing."""

    def __init__(self, name: str | None, study: Study, say: Callable[[str], None]) -> None:
        self.study = study
        self.say = say
        self._logged: set[object] = set()
        self.tracker = _opened(name, study.files.on_disk(_KEPT_IN[name])) if name else None

    def catch_up(self, run_ids: Set[str], trials: Iterable[Record]) -> None:
        """Log those of these runs and trials that are not logged yet, even if they ended before this command.

        If the tracker fails, warn and stop tracking.
        """
        if not self.tracker:
            return
        try:
            for entry in self._new_entries(run_ids, trials):
                self.tracker.log(entry)
        except Exception as error:
            self.tracker = None
            self.say(f"Warning: tracking has stopped ({_cause(error)}). The same command logs what is missing.")

    def _new_entries(self, run_ids: Set[str], trials: Iterable[Record]) -> Iterator[TrackedEntry]:
        """Yield an entry for each trial and run that this command has not yet handed over."""
        for trial in trials:
            key = (trial["search_id"], trial["number"])
            if key not in self._logged:
                self._logged.add(key)
                yield TrackedEntry.of_trial(trial)
        for run_id in sorted(run_ids - self._logged):
            self._logged.add(run_id)
            (run,) = self.study.table("runs", [run_id]).to_pylist()
            curves = self.study.table("curves", [run_id]).to_pylist()
            yield TrackedEntry.of_run(run, curves)


def _opened(name: str, path: Path) -> Tracker:
    """Open the named tracker at this path, or raise `BadInput` with the cause."""
    from study.reports.tracking.mlflow import MLflow
    from study.reports.tracking.tensorboard import TensorBoard

    try:
        return MLflow(path) if name == "mlflow" else TensorBoard(path)
    except Exception as error:
        raise BadInput(
            f"Cannot log to {name} ({_cause(error)}). Check where it logs to, or leave out --track."
        ) from None


def _cause(error: Exception) -> str:
    """Return the start of an error's first line."""
    return str(error).strip().split("\n")[0][:200]
