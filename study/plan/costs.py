"""Roughly how much time and memory one worker needs for each stage of a model, from the sizes of what it works on."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from study.data.dataset import texts_of
from study.fitting.inputs import Inputs
from trainers.detectors.kernel import MOST_ROWS, QUERIES_AT_ONCE
from trainers.encoders.length_batches import MOST_PADDED_TOKENS
from trainers.settings import Settings
from trainers.settings.encoder import TrainedLayers
from trainers.views.characters import WIDTH as NGRAMS_WIDTH

# Fitted to MiniLM and mpnet on one core. On a CPU, memory bounds the work on a layer's values and on a step's weights.
_SHARE_OF_MATMUL_RATE = 0.85
_SECONDS_A_VALUE = 3.4e-8
_SECONDS_A_WEIGHT = 4.5e-9
# A guess, as no GPU has been timed. There, kernel launches bound a step.
_GPU_SECONDS_A_LAYER = 3e-3
# Guesses too: a process's kernels and workspaces, and what a layer keeps for each value of each token.
_BYTES_OF_CUDA = 1.2e9
_BYTES_A_VALUE = 50
# Traced on tensors without data, in fp32, and with attention that holds all its scores.
_BYTES_AN_ENCODED_VALUE = 64
_COPIES_OF_FEATURES = 3
_SAMPLED_TEXTS = 200
# Detectors compute in fp32, whatever the encoder's precision. These are one core's, and a GPU is guessed at 50 cores.
_DETECTORS_OPERATIONS_A_SECOND = 7e10
_SECONDS_AN_ELEMENT = 3e-9
_CORES_IN_A_GPU = 50
# Respelling and character n-grams run in Python.
_SECONDS_TO_READ_A_TEXT = 1.7e-4


class Pace(NamedTuple):
    """A pace says how fast a worker computes. The default is one core of a laptop."""

    matmul_rate: float = 1e11
    on_gpu: bool = False


def encoding_memory(width: int) -> float:
    """Estimate the bytes of the activations while a model of this width encodes one batch."""
    return _BYTES_AN_ENCODED_VALUE * MOST_PADDED_TOKENS * width


def kernel_memory(rows: int, width: int, has_marked_rows: bool) -> float:
    """Estimate the bytes with which a search fits the `kernel` detector on so many rows, and judges a fold."""
    kept = min(rows, MOST_ROWS)
    queries = min(rows, QUERIES_AT_ONCE)
    # Marked rows get a regression of their own. Each keeps its cosines for all boundaries, and copies of the features.
    regressions = 2 if has_marked_rows else 1
    held = regressions * ((kept + queries) * kept + _COPIES_OF_FEATURES * (rows + queries) * width)
    # While one is solved, there are also its matrix, that one's factor, and the solver's copy of the factor.
    solving = 3 * kept**2
    return 4 * (held + solving)


@dataclass
class Costs:
    """It estimates the seconds and bytes of each stage of a model, on the texts of one dataset."""

    inputs: Inputs
    dataset: str
    pace: Pace = field(default_factory=Pace)
    _mean_tokens_known: dict[tuple[str, int], float] = field(default_factory=dict)

    def frozen_stages(self, settings: Settings, rows: float) -> dict[tuple[str, TrainedLayers], float]:
        """Estimate the seconds of each frozen stage, by its model and trained layers. The cache keeps their output."""
        _, running_layers = self._layer_counts(settings)
        main_stage = (settings.model, settings.trained_layers)
        stages = [main_stage]
        stages += [(view.model, 0) for view in settings.encoder.views]
        seconds = {}
        for model, trained_layers in stages:
            frozen_layers = self.inputs.models[model].depth
            if trained_layers:
                frozen_layers -= running_layers
            seconds[model, trained_layers] = self._seconds_of_passes(model, settings, rows * frozen_layers)
        seconds[main_stage] *= 1 + settings.encoder.frozen_draws
        return seconds

    def encoding(self, settings: Settings, rows: float) -> float:
        """Estimate the seconds to pass these rows through the trained layers."""
        _, running_layers = self._layer_counts(settings)
        return self._seconds_of_passes(settings.model, settings, rows * running_layers)

    def training(self, settings: Settings, rows: float, share: float = 1.0) -> float:
        """Estimate the seconds to train the encoder on so many rows, which are this share of a seed's rows."""
        encoder = settings.encoder
        trained_layers, running_layers = self._layer_counts(settings)
        steps_an_epoch = math.ceil(rows / encoder.batch_size) or 1
        steps: float = encoder.steps_of(steps_an_epoch, share)
        if encoder.patience:
            # Early stopping is guessed to end the training halfway.
            steps *= 0.5
        if self.pace.on_gpu:
            overhead = _GPU_SECONDS_A_LAYER * running_layers
        else:
            weights = 12 * self.inputs.models[settings.model].width ** 2 * trained_layers
            overhead = _SECONDS_A_WEIGHT * weights
        # A backward pass costs as much as two forward ones.
        passes = self._texts_in_a_batch(settings, rows / steps_an_epoch) * (2 * trained_layers + running_layers)
        return steps * (overhead + self._seconds_of_passes(settings.model, settings, passes))

    def detecting(self, settings: Settings, rows: float, queries: float, intents: int, boundaries: int = 1) -> float:
        """Estimate the seconds to fit so many boundaries on these rows, and to judge the queries with each."""
        encoder = settings.encoder
        detector = settings.parts.detector
        width = self._feature_width(settings)
        operations = 2 * (rows + queries) * intents * width
        elements = boundaries * queries * intents
        if detector == "kernel":
            kept = min(rows, MOST_ROWS)
            # The boundaries of a search share a few systems of equations.
            systems = min(boundaries, 2)
            operations += (kept + 2 * queries) * kept * width
            operations += systems * (2 * kept**3 / 3 + 2 * (kept + queries) * kept * intents)
            elements += systems * (kept + queries) * kept
        elif detector in ("neighbours", "lof"):
            compared = queries + (rows if detector == "lof" else 0)
            searches = min(boundaries, 5)
            operations += searches * 2 * compared * rows * width
            elements += searches * compared * rows
        seconds = operations / _DETECTORS_OPERATIONS_A_SECOND + elements * _SECONDS_AN_ELEMENT
        if self.pace.on_gpu:
            seconds /= _CORES_IN_A_GPU
        if encoder.characters or encoder.respell:
            seconds += _SECONDS_TO_READ_A_TEXT * (rows + queries)
        return seconds

    def gpu_memory(self, settings: Settings) -> float:
        """Estimate the bytes that a worker holds. It errs high, and a trial that needs more gets it."""
        encoder = settings.encoder
        models = self.inputs.models
        trained_layers, running_layers = self._layer_counts(settings)
        width = models[settings.model].width
        # One more layer stands for the embeddings.
        weights = sum(4 * 12 * (models[name].depth + 1) * models[name].width ** 2 for name in settings.models)
        optimizer = 16 * 12 * width**2 * trained_layers
        tokens_a_step = self._texts_in_a_batch(settings, encoder.batch_size) * encoder.max_length * running_layers
        widest = max(models[name].width for name in settings.models)
        activations = max(_BYTES_A_VALUE * tokens_a_step * width, encoding_memory(widest))
        total = _BYTES_OF_CUDA + weights + optimizer + activations
        if settings.parts.detector == "kernel":
            dataset = self.inputs.datasets[self.dataset]
            rows = len(dataset.train) + len(dataset.dev)
            has_marked_rows = any(row.label is None for row in dataset.train + dataset.dev)
            total += kernel_memory(rows, self._feature_width(settings), has_marked_rows)
        return total

    def _feature_width(self, settings: Settings) -> int:
        """Count the features of a text, with all views side by side."""
        widths = [self.inputs.models[name].width for name in settings.models]
        width = sum(widths)
        if settings.encoder.words:
            width += widths[0]
        if settings.encoder.characters:
            width += NGRAMS_WIDTH
        return width

    def _texts_in_a_batch(self, settings: Settings, rows: float) -> float:
        """Count the texts that a step encodes for a batch of so many rows, with their partners or repeated passes."""
        encoder = settings.encoder
        if encoder.batches == "sampled" and settings.parts.reads_partners:
            return rows * (1 + encoder.positives + encoder.negatives)
        return rows * settings.parts.passes

    def _layer_counts(self, settings: Settings) -> tuple[int, int]:
        """Count the layers that are trained, and those that run at each step."""
        model = self.inputs.models[settings.model]
        trained = model.depth if settings.trained_layers == "all" else settings.trained_layers
        if not trained or (model.own_layers and not settings.has_adapters):
            return trained, trained
        return trained, model.depth

    def _seconds_of_passes(self, model: str, settings: Settings, times: float) -> float:
        """Estimate the seconds to pass a text of the mean length through one layer, so many times."""
        width = self.inputs.models[model].width
        seconds_a_token = 24 * width**2 / (_SHARE_OF_MATMUL_RATE * self.pace.matmul_rate)
        if not self.pace.on_gpu:
            seconds_a_token += _SECONDS_A_VALUE * width
        return times * self._mean_tokens(model, settings.encoder.max_length) * seconds_a_token

    def _mean_tokens(self, model: str, max_length: int) -> float:
        """Return the mean number of this model's tokens in a text, from an even sample of the training rows."""
        if (model, max_length) not in self._mean_tokens_known:
            rows = self.inputs.datasets[self.dataset].train
            sample = rows[:: math.ceil(len(rows) / _SAMPLED_TEXTS)]
            ids = self.inputs.models[model].text_tokenizer(max_length).ids(texts_of(sample))
            self._mean_tokens_known[model, max_length] = sum(map(len, ids)) / len(ids)
        return self._mean_tokens_known[model, max_length]
