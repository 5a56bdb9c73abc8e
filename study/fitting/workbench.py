"""One process's hardware and cache, behind `fit`: pretrained models, their frozen output, and trained encoders."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

from study.data.dataset import Row, texts_of
from study.data.intent_names import name_as_text
from study.data.privacy import redactor_of
from study.data.split import Split, labels_of
from study.fitting.inputs import Inputs
from trainers.common.cache import Cache, CacheEntry
from trainers.common.hardware import Hardware
from trainers.common.keys import key_of
from trainers.encoders import encoder_training
from trainers.encoders.corpus import Corpus
from trainers.encoders.encoder import Encoder
from trainers.encoders.noise import noisy_copies
from trainers.encoders.objective import LabelledStates
from trainers.encoders.states import States
from trainers.features import Point
from trainers.pretrained.backbone import Backbone
from trainers.pretrained.cached_backbone import cached_backbone
from trainers.settings import Settings
from trainers.settings.methods import CELLS, source_of
from trainers.training import ranks
from trainers.training.cuda_graphs import graphs_wanted
from trainers.views.characters import CharacterNgrams
from trainers.views.featurizer import readable
from trainers.views.torch_featurizer import FrozenStages, TorchFeaturizer

_STAGES_KEPT = 6
_DRAWS_WITH_NOISE = 6
_OF_LOSS = "loss."


class Workbench:
    """A workbench makes the featurizers of one process, and keeps what is costly to make again."""

    def __init__(
        self,
        inputs: Inputs,
        hardware: Hardware,
        rank_count: int = 1,
        on_all_ranks: Callable[..., Any] | None = None,
        ranks_device: str | None = None,
    ) -> None:
        """Make the user's code importable, and open the cache.

        `on_all_ranks(work, *arguments)` calls `work` with each rank's workbench, and gives the first's result.
        The ranks train on `ranks_device`, which is by default this process's.
        """
        self.inputs = inputs
        self.hardware = hardware
        self.rank_count = rank_count
        self._training_device = ranks_device or hardware.device
        self._cache = Cache()
        self._on_all_ranks = on_all_ranks
        self._backbones: dict[tuple[str, bool], Backbone] = {}
        self._corpora: dict[tuple[str, bool, bool, str], Corpus] = {}
        self._recent_stages: dict[str, Any] = {}
        # What was imported before the plan was made may be older than the files that the plan has the digests of.
        self._own_code_is_current = sys.modules.keys().isdisjoint(inputs.module_bundles)
        vars(sys.modules[CELLS]).update(inputs.cell_classes)
        self._unpacked = ExitStack()
        for bundle in inputs.module_bundles.values():
            folder = str(self._unpacked.enter_context(bundle.opened()))
            if folder not in sys.path:
                sys.path.append(folder)

    @property
    def cores(self) -> int:
        """Count the CPU cores that a job has here, with those of all its ranks."""
        return self.hardware.threads * self.rank_count

    def featurizer(self, settings: Settings, split: Split, seed: int) -> tuple[TorchFeaturizer, list[Point]]:
        """Return a featurizer whose encoder is trained on the split or taken from the cache, and its training curve."""
        encoder_settings = settings.encoder
        stages = self._stages(settings)
        loss_digest = self.inputs.modules.get(source_of(settings.parts.loss))
        learnt = split.train + split.names
        key = key_of(
            ["encoder", encoder_training.STAGE_VERSION, stages.trunk.key, self.rank_count, seed],
            # Graphs draw other dropout masks.
            self._training_device == "cuda" and graphs_wanted(),
            self._training_device,
            # The trunk's key and the texts as they are read stand for the model and for `emoji`.
            settings.training_inputs() | {"model": None, "emoji": None, "code": loss_digest},
            split.intents,
            # A stored draw's masks depend on the rows beside each.
            stages.draws and self.inputs.datasets[split.dataset].digest,
            round(encoder_settings.steps * split.share),
            [[_readable(rows, settings), [row.label for row in rows]] for rows in (learnt, split.dev)],
        )
        may_store = not loss_digest or self._own_code_is_current
        entry = self._cache.get(key, lambda: self._train_on_all_ranks(settings, split, seed), may_store)
        encoder = Encoder(stages.trunk.backbone, settings, len(split.intents), self.hardware)
        encoder.load_learned(entry.tensors)
        encoder.of_loss = {
            name.removeprefix(_OF_LOSS): tensor for name, tensor in entry.tensors.items() if name.startswith(_OF_LOSS)
        }
        # The words and n-grams of customers' messages would ship with the model.
        texts = texts_of(row for row in split.train if not row.added)
        characters = None
        if encoder_settings.characters:
            characters = CharacterNgrams.fitted(
                readable(texts, encoder_settings.emoji), encoder_settings.shortest_ngram
            )
        backbones = self._backbones_of(settings)
        corpus = self._corpus(split, settings)
        stored_as = key if may_store and settings.trained_layers else None
        featurizer = TorchFeaturizer(
            encoder_settings, stages.tokenizers, characters, texts, stages, encoder, backbones, corpus, stored_as
        )
        dataset = self.inputs.datasets[split.dataset]
        if dataset.is_users_file:
            featurizer = replace(featurizer, vocabulary=redactor_of(dataset).vocabulary)
        return featurizer, [Point(*point) for point in entry.notes["curve"]]

    def _train_on_all_ranks(self, settings: Settings, split: Split, seed: int) -> Any:
        if self._on_all_ranks:
            return self._on_all_ranks(Workbench.train, settings, split, seed)
        return self.train(settings, split, seed)

    def train(self, settings: Settings, split: Split, seed: int) -> CacheEntry | None:
        """Train an encoder on the split, and return its weights and its curve as an entry for the cache.

        With several ranks, all call this at once, and all but the first return None.
        """
        learnt = split.train + split.names
        train, dev = (
            LabelledStates(self.frozen_states(settings, split, rows), labels_of(rows, split.intents))
            for rows in (learnt, split.dev)
        )
        stages = self._stages(settings)
        texts = _readable(learnt, settings)
        draws = []
        if settings.encoder.epochs:
            draws = stages.drawn(self._corpus(split, settings), texts)
        if settings.encoder.epochs and settings.encoder.noise:
            draws = _with_noisy_draws(draws or [train.states], texts, stages, settings.encoder.noise, seed)
        encoder, curve = encoder_training.train_encoder(
            stages.trunk.backbone,
            settings,
            replace(train, texts=texts, draws=draws),
            dev,
            seed,
            self.hardware,
            split.share,
        )
        learned = encoder.learned() | {_OF_LOSS + name: tensor for name, tensor in encoder.of_loss.items()}
        weights = {name: tensor.cpu().clone() for name, tensor in learned.items()}
        return None if ranks.rank() else CacheEntry(weights, {"curve": curve})

    def frozen_states(self, settings: Settings, split: Split, rows: list[Row]) -> States:
        """Return the output of the frozen layers, below the trained ones, for some rows of a split's dataset."""
        return self._stages(settings).stored(self._corpus(split, settings), _readable(rows, settings))[0]

    def _backbones_of(self, settings: Settings) -> list[Backbone]:
        """Return the pretrained network of each model that the settings name. Each is loaded only once."""
        keys = [(settings.model, settings.has_adapters)]
        keys += [(name, False) for name in settings.models[1:]]
        for key in set(keys) - self._backbones.keys():
            name, has_adapters = key
            files = self.inputs.models[name]
            bundle = self.inputs.model_bundles[name]
            files = files.on_general_path() if has_adapters else files
            self._backbones[key] = cached_backbone(files, bundle.opened, self._cache)
        return [self._backbones[key] for key in keys]

    def _stages(self, settings: Settings) -> FrozenStages:
        """Return the frozen stages for these settings, and reuse any equal stage from a recent call.

        Building a stage's network costs more than encoding a few texts.
        """
        stages = FrozenStages.of(settings, self._backbones_of(settings), self.hardware)
        for stage in stages.all:
            stage = self._recent_stages.pop(stage.key, stage)
            others = list(self._recent_stages.items())[1 - _STAGES_KEPT :]
            self._recent_stages = dict(others) | {stage.key: stage}
        views = [(self._recent_stages.get(stage.key, stage), share) for stage, share in stages.views]
        return replace(stages, trunk=self._recent_stages.get(stages.trunk.key, stages.trunk), views=views)

    def _corpus(self, split: Split, settings: Settings) -> Corpus:
        """Return the texts of a split's dataset as the encoder reads them. Only the latest corpus is kept in memory."""
        dataset = split.dataset
        key = (dataset, settings.encoder.emoji, settings.encoder.names, key_of(texts_of(split.few_rows)))
        if key not in self._corpora:
            parts = [_readable(rows, settings) for _, rows in self.inputs.datasets[dataset].splits()]
            if split.few_rows:
                parts.insert(0, _readable(split.few_rows, settings))
            if settings.encoder.names:
                intents = self.inputs.datasets[dataset].intents
                parts.insert(0, readable(list(map(name_as_text, intents)), settings.encoder.emoji))
            earlier = [readable(texts, settings.encoder.emoji) for texts in self.inputs.earlier_texts.get(dataset, ())]
            self._corpora = {key: Corpus(parts, earlier, self._cache)}
        return self._corpora[key]


def _with_noisy_draws(
    clean: list[States], texts: list[str], stages: FrozenStages, share: float, seed: int
) -> list[States]:
    """Return several draws of the training rows' frozen output, of which this share are of noisy copies."""
    noisy_count = round(share * _DRAWS_WITH_NOISE)
    draws = [clean[number % len(clean)] for number in range(_DRAWS_WITH_NOISE - noisy_count)]
    for number in range(noisy_count):
        copies = noisy_copies(texts, seed * _DRAWS_WITH_NOISE + number)
        draws.append(States.of([stages.trunk.encode(copies)]))
    return draws


def _readable(rows: list[Row], settings: Settings) -> list[str]:
    """Return the rows' texts as the encoder reads them."""
    return readable(texts_of(rows), settings.encoder.emoji)
