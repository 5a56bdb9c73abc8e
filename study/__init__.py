"""Study and tune open intent classifiers. What this module offers is the whole public interface."""

from study.api import discover, evaluate, export, load, report, results, run, search, trials
from study.model.prediction import Prediction
from trainers.errors import BadInput, WorkFailed

__all__ = [
    "BadInput",
    "Prediction",
    "WorkFailed",
    "discover",
    "evaluate",
    "export",
    "load",
    "report",
    "results",
    "run",
    "search",
    "trials",
]
