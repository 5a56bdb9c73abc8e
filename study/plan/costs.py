"""Roughly how much time and memory one worker needs for each stage of a model, from the sizes of what it works on."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from study.data.dataset import texts_of
from study.fitting.inputs import Inputs
from trainers.detectors.kernel import MOST_ROWS
from trainers.settings import Settings
from trainers.settings.encoder import TrainedLayers
from trainers.views.characters import WIDTH as NGRAMS_WIDTH

# Fitted to MiniLM and mpnet on one core. On a CPU, memory bounds the work on a layer's values and on a step's weights.
_SHARE_OF_MATMUL_RATE = 0.85
_SECONDS_A_VALUE, _SECONDS_A_WEIGHT = 3.4e-8, 4.5e-9
# A guess, as no GPU has been timed. There, kernel launches bound a step.
_GPU_SECONDS_A_LAYER = 3e-3
# Guesses too: a process's kernels and workspaces, and what a layer keeps for each value of each token.
_BYTES_OF_CUDA, _BYTES_A_VALUE, _TOKENS_ENCODED_AT_ONCE = 1.2e9, 50, 16_384
_SAMPLED_TEXTS = 200
# Detectors compute in fp32, whatever the encoder's precision. These are one core's, and a GPU is guessed at 50 cores.
_DETECTORS_OPERATIONS_A_SECOND, _SECONDS_AN_ELEMENT, _CORES_IN_A_GPU = 7e10, 3e-9, 50
# Respelling and character n-grams run in Python.
_SECONDS_TO_READ_A_TEXT = 1.7e-4


class Pace(NamedTuple):
    """How fast a worker computes. The default is one core of a laptop."""

    matmul_rate: float = 1e11
    on_gpu: bool = False


@dataclass
class Costs:
    inputs: Inputs
    dataset: str
    pace: Pace = field(default_factory=Pace)
    _tokens: dict[tuple[str, int], float] = field(default_factory=dict)

    def frozen_stages(self, settings: Settings, rows: float) -> dict[tuple[str, TrainedLayers], float]:
        """Estimate the seconds of each frozen stage, by its model and trained layers. The cache keeps their output."""
        stages = [(settings.model, settings.trained_layers), *((view.model, 0) for view in settings.encoder.views)]
        run = self._layers(settings)[1]
        costs = {
            (model, trained): self._passing(
                model, settings, rows * (self.inputs.models[model].depth - run * bool(trained))
            )
            for model, trained in stages
        }
        return costs | {stages[0]: costs[stages[0]] * (1 + settings.encoder.frozen_draws)}

    def encoding(self, settings: Settings, rows: float) -> float:
        """Estimate the seconds to pass these rows through the trained layers."""
        return self._passing(settings.model, settings, rows * self._layers(settings)[1])

    def training(self, settings: Settings, rows: float, share: float = 1.0) -> float:
        encoder, (trained, run) = settings.encoder, self._layers(settings)
        in_an_epoch = math.ceil(rows / encoder.batch_size) or 1
        steps = encoder.steps_of(in_an_epoch, share) * (0.5 if encoder.patience else 1)
        batch = self._with_partners(settings, rows / in_an_epoch)
        weights = 12 * self.inputs.models[settings.model].width ** 2 * trained
        a_step = _GPU_SECONDS_A_LAYER * run if self.pace.on_gpu else _SECONDS_A_WEIGHT * weights
        return steps * (a_step + self._passing(settings.model, settings, batch * (2 * trained + run)))

    def detecting(self, settings: Settings, rows: float, queries: float, intents: int, boundaries: int = 1) -> float:
        """Estimate the seconds to fit so many boundaries on these rows, and to judge the queries with each."""
        encoder, detector = settings.encoder, settings.parts.detector
        widths = [self.inputs.models[name].width for name in settings.models]
        width = sum(widths) + (widths[0] if encoder.words else 0) + (NGRAMS_WIDTH if encoder.characters else 0)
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
        reading = _SECONDS_TO_READ_A_TEXT * (rows + queries) if encoder.characters or encoder.respell else 0.0
        return reading + seconds / (_CORES_IN_A_GPU if self.pace.on_gpu else 1)

    def gpu_memory(self, settings: Settings) -> float:
        """Estimate the bytes that a worker holds. It errs high, and a trial that needs more gets it."""
        encoder, models, (trained, run) = settings.encoder, self.inputs.models, self._layers(settings)
        width, rows = models[settings.model].width, len(self.inputs.datasets[self.dataset].train)
        # One more layer stands for the embeddings.
        weights = sum(4 * 12 * (models[name].depth + 1) * models[name].width ** 2 for name in settings.models)
        in_a_step = self._with_partners(settings, encoder.batch_size) * encoder.max_length * run
        tokens = max(in_a_step, _TOKENS_ENCODED_AT_ONCE)
        kernel = 3 * 4 * min(rows, MOST_ROWS) ** 2 * (settings.parts.detector == "kernel")
        return _BYTES_OF_CUDA + weights + 16 * 12 * width**2 * trained + _BYTES_A_VALUE * tokens * width + kernel

    def _with_partners(self, settings: Settings, rows: float) -> float:
        encoder = settings.encoder
        has_partners = encoder.batches == "sampled" and settings.parts.reads_partners
        return rows * (1 + encoder.positives + encoder.negatives if has_partners else settings.parts.passes)

    def _layers(self, settings: Settings) -> tuple[int, int]:
        """Count the layers that are trained, and those that run at each step."""
        model = self.inputs.models[settings.model]
        trained = model.depth if settings.trained_layers == "all" else settings.trained_layers
        return trained, trained if (model.own_layers and not settings.has_adapters) or not trained else model.depth

    def _passing(self, model: str, settings: Settings, times: float) -> float:
        """Estimate the seconds to pass a text of the mean length through one layer, so many times."""
        files, most = self.inputs.models[model], settings.encoder.max_length
        if (model, most) not in self._tokens:
            rows = self.inputs.datasets[self.dataset].train
            ids = files.text_tokenizer(most).ids(texts_of(rows[:: math.ceil(len(rows) / _SAMPLED_TEXTS)]))
            self._tokens[model, most] = sum(map(len, ids)) / len(ids)
        products = 24 * files.width**2 / (_SHARE_OF_MATMUL_RATE * self.pace.matmul_rate)
        return times * self._tokens[model, most] * (products + _SECONDS_A_VALUE * files.width * (not self.pace.on_gpu))
