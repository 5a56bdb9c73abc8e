"""How long a candidate takes to predict one text. It is timed once for each architecture, so that equals tie."""

import time
from typing import TYPE_CHECKING

from trainers.common.keys import key_of
from trainers.settings import Settings

if TYPE_CHECKING:
    from study.model.model import Model

_FEWEST_TIMINGS = 5
_MOST_TIMINGS = 30
_MOST_SECONDS = 0.5


def architecture_of(settings: Settings) -> str:
    """Return a key that is equal for settings that do the same work for a text, whatever their weights."""
    encoder = settings.encoder
    views = (bool(encoder.words), bool(encoder.characters), encoder.head)
    return key_of(settings.models, encoder.max_length, views, settings.parts.detector, settings.boundary.options)


def predict_ms(model: "Model") -> float:
    """Measure the milliseconds in which a model predicts one text of the median length.

    It takes the least of several timings, without the time that other processes took.
    """
    texts = sorted((row.text for row in model.examples.rows if row.text), key=len)
    text = texts[len(texts) // 2]
    boundary = model.boundary.on_host()
    timings: list[float] = []
    while len(timings) < _MOST_TIMINGS:
        wall_start = time.perf_counter()
        cpu_start = time.process_time()
        boundary.judge(model.featurizer.features([text]))
        wall_seconds = time.perf_counter() - wall_start
        cpu_seconds = time.process_time() - cpu_start
        # Several threads use more than the time that passes. Some systems count their use only in coarse ticks.
        timings.append(min(wall_seconds, cpu_seconds) if cpu_seconds else wall_seconds)
        if len(timings) >= _FEWEST_TIMINGS and sum(timings) >= _MOST_SECONDS:
            break
    return 1000 * min(timings)
