"""The `encoder` settings that apply whatever the loss. Importing this needs no torch."""

from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from trainers.common.frozen import Frozen
from trainers.pretrained.declaration import PoolingMode

# The loop sets these itself, and would silently disagree with a user's values.
_OWNED_DEEPSPEED_KEYS = (
    "train_batch_size",
    "train_micro_batch_size_per_gpu",
    "gradient_accumulation_steps",
    "optimizer",
    "scheduler",
    "fp16",
    "bf16",
)
# These act after the encoder is trained, so runs that differ only in them share it.
AFTER_TRAINING = {"words", "characters", "shortest_ngram", "views", "respell"}
_OF_TRAINING = (
    "steps",
    "learning_rate",
    "weight_decay",
    "warmup",
    "decay",
    "epsilon",
    "clip",
    "batches",
    "batch_size",
    "positives",
    "lora",
    "noise",
)

TrainedLayers = int | Literal["all"]


class EncoderView(Frozen):
    """Another model, frozen."""

    model: str
    weight: float = Field(gt=0, lt=1)
    pooling: PoolingMode | None = None
    prompt: str | None = None


class CommonEncoderSettings(Frozen):
    trained_layers: TrainedLayers = Field(
        1, description="How many top layers are trained. `all` trains the embeddings too."
    )
    lora: int = Field(0, ge=0, description="Train LoRA adapters of this rank, and not the layers' weights. 0 is off.")
    pooling: PoolingMode | None = Field(None, description="How tokens become one vector. Null follows the model.")
    prompt: str | None = Field(None, description="A text to put before each text. Null follows the model.")
    max_length: int = Field(64, ge=4, description="Texts are cut at this many tokens.")
    head: Literal["none", "relu"] = Field("none", description="`relu` adds a linear layer, ReLU and dropout on top.")
    normalize: bool | None = Field(None, description="Scale features to unit length. Null follows the method.")
    words: float = Field(0.0, ge=0, lt=1, description="The share of two texts' similarity that their words decide.")
    characters: float = Field(
        0.0, ge=0, lt=1, description="The share of two texts' similarity that character n-grams decide."
    )
    shortest_ngram: int = Field(3, ge=1, le=5, description="N-grams have this many characters, or up to two more.")
    views: list[EncoderView] = Field(
        [], description="Further frozen models, each with its share of the similarity as `weight`."
    )
    respell: bool = Field(False, description="Correct typos toward the training words.")
    emoji: bool = Field(False, description="Read an emoji as its name.")
    all_rows: bool = Field(
        False, description="Also learn from the dev rows, and from test rows cut from the training file."
    )
    names: bool = Field(False, description="Learn each intent's name as one more sentence.")
    noise: float = Field(
        0.0, ge=0, le=1, description="The share of training rows that are copies with typos or filler, in sixths."
    )
    dropout: float = Field(0.1, ge=0, lt=1, description="The dropout rate in the trained layers and the head.")
    frozen_draws: int = Field(
        0,
        ge=0,
        le=16,
        description="Apply dropout in the frozen layers too. This many draws of their output are stored, "
        "and a step takes any one for each row. 0 is off.",
    )
    classifier: Literal["cosine", "linear"] = Field("cosine", description="How features become logits.")
    logit_scale: float = Field(16.0, gt=0, description="The factor by which cosines become logits.")
    start_from_means: bool = Field(True, description="Start a cosine classifier at the class means.")
    uniform_start: bool = Field(
        False, description="Without `start_from_means`, draw its weights from U(0, 1), as CLAB's code does."
    )
    centred_means: bool = Field(False, description="Subtract the mean of all classes from those class means.")
    batches: Literal["grouped", "sampled", "shuffled"] = Field(
        "grouped",
        description="How a batch is drawn: in groups of one class, as anchors that each bring positives and "
        "negatives, or at random.",
    )
    batch_size: int = Field(64, ge=1, description="The rows in a step, or the anchors if batches are sampled.")
    positives: int = Field(3, ge=1, description="K: how many rows of its own class an anchor is paired with.")
    negatives: int = Field(
        1, ge=1, description="M: how many rows of other classes an anchor brings to a sampled batch."
    )
    epochs: int = Field(4, ge=0, description="The most epochs. 0 trains nothing.")
    steps: int = Field(0, ge=0, description="End after so many steps, but not within the first epoch. 0 is off.")
    patience: int = Field(0, ge=0, description="Stop after this many epochs with no gain on dev. 0 is off.")
    stop_on: Literal["accuracy", "loss", "centres"] = Field(
        "accuracy",
        description="The dev score that early stopping watches. `centres` is the accuracy of the nearest class mean.",
    )
    min_gain: float = Field(0.0, ge=0, description="Early stopping ignores a relative gain below this.")
    ties_gain: bool = Field(False, description="Early stopping counts an equal score as a gain.")
    learning_rate: float = Field(2e-4, gt=0, description="AdamW's peak learning rate.")
    weight_decay: float = Field(0.01, ge=0, description="AdamW's weight decay. Biases and norms get none.")
    warmup: float = Field(0.1, ge=0, lt=1, description="The share of steps over which the learning rate rises.")
    decay: Literal["linear", "none"] = Field("linear", description="How the learning rate falls after the warm-up.")
    bias_correction: bool = Field(True, description="Use Adam's bias correction. ADB's code has none.")
    epsilon: float = Field(1e-8, gt=0, description="Adam's ε. A gradient below it takes a shorter step.")
    clip: float = Field(1.0, ge=0, description="The largest gradient norm. 0 is off.")
    deepspeed: dict[str, Any] = Field({}, description="Entries to add to DeepSpeed's configuration.")
    options: dict[str, Any] = Field({}, description="Any values that a loss of your own reads.")

    @field_validator("trained_layers", mode="wrap")
    @classmethod
    def _is_a_count_or_all(cls, given: Any, parse: Any) -> TrainedLayers:
        with suppress(ValueError):
            if (layers := parse(given)) == "all" or layers >= 0:
                return layers
        raise ValueError(f"{given!r} is neither a whole number from 0 nor 'all'")

    @model_validator(mode="after")
    def _leaves_the_encoder_a_share(self) -> Self:
        if self.words + self.characters + sum(view.weight for view in self.views) >= 1:
            raise ValueError("words, characters and the views' weights must add up to less than 1")
        return self

    @field_validator("deepspeed")
    @classmethod
    def _leaves_the_loop_its_keys(cls, config: dict[str, Any]) -> dict[str, Any]:
        if owned := [key for key in _OWNED_DEEPSPEED_KEYS if key in config]:
            raise ValueError(f"remove {', '.join(owned)}: the recipe and the device set that")
        zero = config.get("zero_optimization", {})
        if not isinstance(zero, dict) or zero.get("stage", 0) not in (0, 1, 2):
            raise ValueError("zero_optimization.stage must be 0, 1 or 2")
        return config

    def steps_of(self, in_an_epoch: int, share: float = 1.0) -> int:
        """A fold that has a `share` of the rows takes that share of the steps, and so sees each row as often."""
        most = self.epochs * in_an_epoch
        return min(most, max(round(self.steps * share), in_an_epoch)) if self.steps else most

    def unused(self) -> dict[str, str]:
        """The settings that have no effect at these values, each with the reason."""
        of_the_loss = type(self).model_fields.keys() - CommonEncoderSettings.model_fields.keys()
        of_cosines = ["logit_scale", "start_from_means", "uniform_start", "centred_means"]
        cases = [
            (self.start_from_means, "encoder.start_from_means is true", ["uniform_start"]),
            (not self.start_from_means, "encoder.start_from_means is false", ["centred_means"]),
            (not self.trained_layers, "encoder.trained_layers is 0", ["lora"]),
            (self.trained_layers == "all", "encoder.trained_layers is all", ["frozen_draws"]),
            (self.batches != "sampled", "encoder.batches is not sampled", ["negatives"]),
            (self.batches == "shuffled", "encoder.batches is shuffled", ["positives"]),
            (self.classifier == "linear", "encoder.classifier is linear", of_cosines),
            (not self.characters, "encoder.characters is 0", ["shortest_ngram"]),
            (not self.patience, "encoder.patience is 0", ["stop_on", "min_gain", "ties_gain"]),
            (not self.epochs, "encoder.epochs is 0", [*_OF_TRAINING, *of_the_loss]),
        ]
        return {name: reason for applies, reason, names in cases if applies for name in names}


def is_view(key: str) -> bool:
    """Whether this dotted key leaves an encoder's weights as they are."""
    return key.removeprefix("encoder.") in AFTER_TRAINING
