"""How long a candidate takes to predict one text. It is timed once for each architecture, so that equals tie."""

import time
from typing import TYPE_CHECKING

from trainers.common.keys import key_of
from trainers.settings import Settings

if TYPE_CHECKING:
    from study.model.model import Model

_FEWEST_TIMINGS, _MOST_TIMINGS, _MOST_SECONDS = 5, 30, 0.5


def architecture_of(settings: Settings) -> str:
    """Equal for settings that do the same work for a text, whatever their weights."""
    encoder, options = settings.encoder, settings.boundary.options
    views = bool(encoder.words), bool(encoder.characters), encoder.head
    return key_of(settings.models, encoder.max_length, views, settings.parts.detector, options)


def predict_ms(model: "Model") -> float:
    """For a text of the median length: the least of several timings, without the time that other processes took."""
    texts, boundary = sorted((row.text for row in model.examples.rows), key=len), model.boundary.on_host()
    timings: list[float] = []
    while len(timings) < (_MOST_TIMINGS if sum(timings) < _MOST_SECONDS else _FEWEST_TIMINGS):
        start, used = time.perf_counter(), time.process_time()
        boundary.judge(model.featurizer.features([texts[len(texts) // 2]]))
        # Several threads use more than the time that passes. Some systems count their use only in coarse ticks.
        timings.append(min(time.perf_counter() - start, time.process_time() - used or float("inf")))
    return 1000 * min(timings)
