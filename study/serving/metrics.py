"""What a server counts, for Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from study.model.model import Model
from study.model.prediction import Prediction

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    def __init__(self) -> None:
        own = self.registry = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter("study_requests", "Requests.", ["route", "status"], registry=own)
        self.seconds = Histogram("study_request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, registry=own)
        self.batches = Histogram("study_batch_texts", "Texts that ran together.", buckets=(1, 4, 16, 64), registry=own)
        self._texts = Counter("study_texts", "Texts answered.", registry=own)
        self._unknown = Counter("study_unknown_texts", "Texts of no known intent.", registry=own)
        self._share = Gauge("study_unknown_share", "The share of those since the start.", registry=own)
        self._totals = 0, 0
        self.reloads = Counter("study_reloads", "Times that a new model was asked for.", ["result"], registry=own)
        self._model = Gauge("study_model_info", "The model that answers.", ["model"], registry=own)
        self._by_intent = Counter("study_intent_texts", "Texts of each intent.", ["intent"], registry=own)

    def name(self, model: Model) -> None:
        self._model.clear()
        self._model.labels(model.digest).set(1)
        for intent in model.intents:
            self._by_intent.labels(intent)

    def count(self, predictions: list[Prediction]) -> None:
        unknown = sum(prediction.intent is None for prediction in predictions)
        for intent in filter(None, (prediction.intent for prediction in predictions)):
            self._by_intent.labels(intent).inc()
        self._texts.inc(len(predictions))
        self._unknown.inc(unknown)
        self._totals = self._totals[0] + unknown, self._totals[1] + len(predictions)
        self._share.set(self._totals[0] / max(self._totals[1], 1))
