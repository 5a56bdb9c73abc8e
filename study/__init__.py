"""Study and tune open intent classifiers. What this module offers is the whole public interface."""

from study.api import export, load, results, run, search
from study.model.prediction import Prediction
from trainers.errors import BadInput, WorkFailed

__all__ = ["BadInput", "Prediction", "WorkFailed", "export", "load", "results", "run", "search"]
