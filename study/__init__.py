"""Study and tune open intent classifiers. What this module offers is the whole public interface."""

from typing import TYPE_CHECKING, Any

from study.api import discover, evaluate, export, load, report, results, run, search, trials, update
from study.model.prediction import Prediction
from trainers.errors import BadInput, WorkFailed

if TYPE_CHECKING:
    from study.estimator import OpenIntentClassifier

__all__ = [
    "BadInput",
    "OpenIntentClassifier",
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
    "update",
]


def __getattr__(name: str) -> Any:
    """Import `OpenIntentClassifier` only when it is asked for, as scikit-learn takes a second to import."""
    if name != "OpenIntentClassifier":
        raise AttributeError(f"module 'study' has no attribute '{name}'")
    from study.estimator import OpenIntentClassifier

    return OpenIntentClassifier
