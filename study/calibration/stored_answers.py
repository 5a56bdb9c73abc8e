"""What models answer to their dataset's own rows, from frozen layers that encode each message and each part once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import torch

from study.data.dataset import Row, texts_of
from study.model.messages.answering import parts_of
from study.model.model import Model
from trainers.common.cache import Cache
from trainers.detectors import Verdict
from trainers.encoders.corpus import Corpus
from trainers.features import Features
from trainers.views.featurizer import Featurizer
from trainers.views.torch_featurizer import TorchFeaturizer


class StoredAnswers:
    """This asks several models, such as those of the folds, about some of the same rows."""

    def __init__(self) -> None:
        self._parts: set[str] = set()
        self._lists_of_parts: list[list[str]] = []

    def verdict(self, model: Model, rows: Sequence[Row]) -> Verdict:
        """Return the scores and distances behind the answers of `predict`."""
        model = replace(model, threads=torch.get_num_threads())
        messages = texts_of(rows)
        if not isinstance(model.featurizer, TorchFeaturizer):
            return model.verdict(messages)
        of_parts = replace(model.featurizer, corpus=self._corpus_of_parts(model.featurizer, messages))
        sources = dict.fromkeys(self._parts, of_parts) | dict.fromkeys(messages, model.featurizer)
        return model.verdict(messages, partial(_features, sources, replace(model.featurizer, corpus=None)))

    def _corpus_of_parts(self, featurizer: Featurizer, messages: list[str]) -> Corpus:
        """Return a corpus with the parts of these messages. Those that it had before stay where the cache has them."""
        texts: set[str] = set()
        for message in messages:
            texts |= set(parts_of(message).texts()) - {message}
        new = sorted(texts - self._parts)
        if new:
            self._parts.update(new)
            self._lists_of_parts.append(featurizer.readable(new))
        return Corpus(self._lists_of_parts, [], Cache())


def _features(sources: Mapping[str, Featurizer], afresh: Featurizer, texts: list[str]) -> Features:
    """Take each text from the featurizer that has it stored. None has a text that was folded to another spelling."""
    places = defaultdict(list)
    for place, text in enumerate(texts):
        places[id(sources.get(text))].append(place)
    parts = []
    for group in places.values():
        featurizer = sources.get(texts[group[0]], afresh)
        parts.append(featurizer.stored_features([texts[place] for place in group]))
    original_order = np.concatenate(list(places.values())).argsort()
    return reduce(Features.joined, parts).select(original_order)
