"""An MLflow experiment with the study's name: at MLFLOW_TRACKING_URI, or else in the study's `mlflow.db`."""

import logging
import os
import shlex
import time
from pathlib import Path

from study.reports.tracking.entries import TrackedEntry

_ID = "study_id"


class MLflow:
    def __init__(self, database: Path) -> None:
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        # By default, a server that is down would hold the study up for minutes.
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
        from mlflow import MlflowClient

        logging.getLogger("mlflow").setLevel(logging.WARNING)
        database = database.resolve()
        server = os.environ.get("MLFLOW_TRACKING_URI")
        uri = server or f"sqlite:///{database}"
        self.how_to_view = "see MLFLOW_TRACKING_URI" if server else f"mlflow ui --backend-store-uri {shlex.quote(uri)}"
        self.client = MlflowClient(uri)
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME") or database.parent.name
        existing = self.client.get_experiment_by_name(name)
        self.experiment = existing.experiment_id if existing else self.client.create_experiment(name)

    def log(self, entry: TrackedEntry) -> None:
        """Log the entry as an MLflow run, unless a finished run has its id."""
        from mlflow.entities import Metric, Param

        if self.client.search_runs([self.experiment], f"tags.{_ID} = '{entry.id}' and status = 'FINISHED'"):
            return
        run = self.client.create_run(self.experiment, tags={_ID: entry.id}, run_name=", ".join(entry.name)).info.run_id
        now = round(1000 * time.time())
        metrics = [Metric(name, value, now, 0) for name, value in entry.scores.items()]
        metrics += [Metric(name, value, now, step) for step, name, value in entry.curves]
        self.client.log_batch(run, metrics, [Param(*setting) for setting in entry.settings.items()])
        self.client.set_terminated(run)
