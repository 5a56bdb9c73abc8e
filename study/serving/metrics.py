"""What a server counts, for Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from study.model.model import Model
from study.model.prediction import Prediction

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Metrics:
    """This holds one server's counters, gauges and histograms, in a registry of their own."""

    def __init__(self) -> None:
        registry = CollectorRegistry()
        self.registry = registry
        ProcessCollector(registry=registry)
        self.requests = Counter("study_requests", "Requests.", ["route", "status"], registry=registry)
        self.seconds = Histogram(
            "study_request_seconds", "Time to answer.", ["route"], buckets=_SECONDS, registry=registry
        )
        self.batches = Histogram(
            "study_batch_texts", "Texts that ran together.", buckets=(1, 4, 16, 64), registry=registry
        )
        self._texts = Counter("study_texts", "Texts answered.", registry=registry)
        self._unknown = Counter("study_unknown_texts", "Texts of no known intent.", registry=registry)
        self._share = Gauge("study_unknown_share", "The share of those since the start.", registry=registry)
        self._unknown_total = 0
        self._text_total = 0
        self.reloads = Counter("study_reloads", "Times that a new model was asked for.", ["result"], registry=registry)
        self._model = Gauge("study_model_info", "The model that answers.", ["model"], registry=registry)
        self._by_intent = Counter("study_intent_texts", "Texts of each intent.", ["intent"], registry=registry)

    def name(self, model: Model) -> None:
        """Record which model answers now, and give each of its intents a counter."""
        self._model.clear()
        self._model.labels(model.digest).set(1)
        for intent in model.intents:
            self._by_intent.labels(intent)

    def count(self, predictions: list[Prediction]) -> None:
        """Count these answers in all, by intent, and as unknown."""
        unknown = sum(prediction.intent is None for prediction in predictions)
        for intent in filter(None, (prediction.intent for prediction in predictions)):
            self._by_intent.labels(intent).inc()
        self._texts.inc(len(predictions))
        self._unknown.inc(unknown)
        self._unknown_total += unknown
        self._text_total += len(predictions)
        self._share.set(self._unknown_total / max(self._text_total, 1))
