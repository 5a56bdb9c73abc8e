"""Features from encoders in ONNX. Needs no torch.

Each text runs alone. int8 takes its scale from the values at hand, so in a batch a text's answer would depend on the
others. Threads then share out texts, and never wait for each other as they do within one product.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np

from trainers.features import UNKNOWN, Features
from trainers.views.featurizer import Featurizer

_THREADS = ContextVar("threads", default=1)


def session_of(graph: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    # It would keep a plan for each length of text.
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


@dataclass(frozen=True)
class OnnxFeaturizer(Featurizer):
    sessions: list[Any]
    """Each takes `tokens` and gives a `vector`. The first also gives `logits`, and may sum `words`."""

    @contextmanager
    def using_threads(self, count: int) -> Iterator[None]:
        token = _THREADS.set(count)
        try:
            yield
        finally:
            _THREADS.reset(token)

    def features(self, read: Sequence[str]) -> Features:
        if not read:
            return self.features([""]).select(np.arange(0))
        feeds = [[{"tokens": np.array(ids, np.int64)} for ids in each.ids(read)] for each in self.tokenizers]
        if self.settings.words:
            feeds[0] = [feed | words for feed, words in zip(feeds[0], self._word_feeds(read), strict=True)]
        (vectors, logits, *sums), *others = map(_outputs, self.sessions, feeds)
        views = [(each, self.settings.words) for each in sums]
        views += [(outputs[0], view.weight) for outputs, view in zip(others, self.settings.views, strict=True)]
        return self.joined(read, Features(vectors, logits, np.full(len(read), UNKNOWN)), views)

    def word_sums(self, read: Sequence[str]) -> tuple[np.ndarray, int]:
        no_text = {"tokens": np.array(self.tokenizers[0].ids([""])[0], np.int64)}
        vectors, _, sums = _outputs(self.sessions[0], [no_text | words for words in self._word_feeds(read)])
        return sums, vectors.shape[1]

    def _word_feeds(self, read: Sequence[str]) -> list[dict[str, np.ndarray]]:
        # The graph leaves the first out, as it cannot take an empty list.
        return [{"words": np.array([0, *sorted(set(ids))], np.int64)} for ids in self.tokenizers[0].own_ids(read)]


def _outputs(session: Any, feeds: list[dict[str, np.ndarray]]) -> list[np.ndarray]:
    if (threads := min(_THREADS.get(), len(feeds))) == 1:
        rows = [session.run(None, feed) for feed in feeds]
    else:
        with ThreadPoolExecutor(threads) as pool:
            rows = list(pool.map(lambda feed: session.run(None, feed), feeds))
    return [np.concatenate(output) for output in zip(*rows, strict=True)]
