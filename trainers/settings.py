"""Every setting of a run, as frozen plain values. Importing this needs no torch.

The defaults are part of the stored format, as runs' ids leave them out. Change a recipe, never a default.
"""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from trainers.methods import Method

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


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class EncoderSettings(Frozen):
    """Stage 1."""

    trained_layers: int = Field(1, ge=0, description="How many top transformer layers are trained.")
    max_length: int = Field(64, ge=4, description="Texts are cut at this many tokens.")
    head: Literal["none", "relu"] = Field("none", description="`relu` adds Linear, ReLU and dropout.")
    normalize: bool | None = Field(None, description="Unit-length features. Null follows the method.")
    words: float = Field(0.0, ge=0, lt=1, description="The share of two features' cosine that their words decide.")
    dropout: float = Field(0.1, ge=0, lt=1, description="In the trained layers and the head.")
    classifier: Literal["cosine", "linear"] = Field("cosine", description="How features become logits.")
    logit_scale: float = Field(16.0, gt=0, description="Multiplies cosine logits.")
    start_from_means: bool = Field(True, description="Start a cosine classifier at the class means.")
    batches: Literal["grouped", "sampled", "shuffled"] = Field("grouped", description="How a batch is drawn.")
    batch_size: int = Field(64, ge=1, description="Rows in a step; anchors, for sampled batches.")
    positives: int = Field(3, ge=1, description="K: an anchor's rows of the same class.")
    negatives: int = Field(1, ge=1, description="M: an anchor's rows of other classes, in sampled batches.")
    temperature: float = Field(0.1, gt=0, description="τ of KCL and KCCL.")
    contrastive_weight: float = Field(0.25, ge=0, le=1, description="λ. The rest is cross-entropy.")
    margin: float = Field(0.35, ge=0, description="The margin of the large-margin cosine loss.")
    margin_scale: float = Field(30.0, gt=0, description="The scale of the large-margin cosine loss.")
    epochs: int = Field(4, ge=0, description="The most epochs.")
    patience: int = Field(0, ge=0, description="Stop after this many epochs with no gain on dev. 0 is off.")
    stop_on: Literal["accuracy", "loss"] = Field("accuracy", description="The dev score that is watched.")
    min_gain: float = Field(0.0, ge=0, description="A smaller relative gain on dev counts as none.")
    learning_rate: float = Field(2e-4, gt=0, description="AdamW's peak rate.")
    weight_decay: float = Field(0.01, ge=0, description="Not applied to biases and norms.")
    warmup: float = Field(0.1, ge=0, lt=1, description="The share of steps over which the rate rises.")
    decay: Literal["linear", "none"] = Field("linear", description="How the rate falls after the warm-up.")
    bias_correction: bool = Field(True, description="Adam's. ADB's released optimiser has none.")
    clip: float = Field(1.0, ge=0, description="The largest gradient norm. 0 is off.")
    deepspeed: dict[str, Any] = Field({}, description="Added to DeepSpeed's configuration.")
    options: dict[str, Any] = Field({}, description="Free values for a loss of your own.")

    @field_validator("deepspeed")
    @classmethod
    def _leaves_the_loop_its_keys(cls, config: dict[str, Any]) -> dict[str, Any]:
        if owned := [key for key in _OWNED_DEEPSPEED_KEYS if key in config]:
            raise ValueError(f"remove {', '.join(owned)}: the recipe and the device set that")
        zero = config.get("zero_optimization", {})
        if not isinstance(zero, dict) or zero.get("stage", 0) not in (0, 1, 2):
            raise ValueError("zero_optimization.stage must be 0, 1 or 2")
        return config


class BoundarySettings(Frozen):
    """Stage 2. Each detector reads the settings that concern it."""

    keep: float | None = Field(None, gt=0, lt=1, description="Move the threshold to keep this share of dev.")
    dropout: bool = Field(False, description="Fit on features drawn with dropout on, as ADB's code does.")
    scale: float = Field(1.0, gt=0, description="ADB, ADBES, neighbours: multiplies the radii.")
    rule: Literal["any", "nearest"] = Field("any", description="ADB, ADBES: which balls may accept a text.")
    unit_centres: bool = Field(False, description="ADB, ADBES: scale the centres to unit length.")
    prior_rows: float = Field(0.0, ge=0, description="ADB, ADBES: the pooled radius's weight, in rows.")
    eta: float = Field(0.1, ge=0, description="ADBES: η, the weight of other classes' rows.")
    expand: float = Field(0.5, ge=0, description="ADBES: e. Rows further out than this widen the ball.")
    shrink: float = Field(0.1, ge=0, description="ADBES: s. Rows nearer than this narrow the ball.")
    solver: Literal["exact", "gradient"] = Field("exact", description="ADB, ADBES: how radii are found.")
    learning_rate: float = Field(0.05, gt=0, description="Gradient solver: Adam's rate.")
    batch_size: int = Field(128, ge=1, description="Gradient solver: rows in a step.")
    epochs: int = Field(100, ge=1, description="Gradient solver: the most epochs.")
    patience: int = Field(10, ge=0, description="Gradient solver: epochs with no gain in dev F1. 0 is off.")
    threshold: float = Field(0.5, ge=0, le=1, description="MSP, DOC, OpenMax, kernel: the least probability or vote.")
    sigmas: float = Field(3.0, ge=0, description="DOC: standard deviations below 1.")
    tail: int = Field(20, ge=2, description="OpenMax: distances in each Weibull fit.")
    revised: int = Field(10, ge=1, description="OpenMax: how many top logits are revised.")
    centred: bool = Field(False, description="OpenMax: take each row's mean off its logits first.")
    lof_neighbours: int = Field(20, ge=1, description="LOF: neighbours.")
    contamination: float = Field(0.05, gt=0, le=0.5, description="LOF: the share of training outliers.")
    neighbours: int = Field(3, ge=1, description="Neighbours, kernel: how many rows of a class are averaged.")
    sharpness: float = Field(4.0, gt=0, le=80, description="Kernel: γ in exp(γ · (cosine − 1)).")
    ridge: float = Field(0.1, ge=0.01, description="Kernel: added to the diagonal. More gives smoother votes.")
    nearness: float = Field(1.0, ge=0, description="Kernel: the weight of the distance to the nearest rows.")
    options: dict[str, Any] = Field({}, description="Free values for a detector of your own.")


class Settings(Frozen):
    method: str = "clab"
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    encoder: EncoderSettings = EncoderSettings()
    boundary: BoundarySettings = BoundarySettings()

    @field_validator("method")
    @classmethod
    def _one_spelling(cls, name: str) -> str:
        return Method.parse(name).name

    @model_validator(mode="after")
    def _loss_has_what_it_needs(self) -> Self:
        loss = self.parts.loss
        if loss in ("kcl", "kccl") and self.encoder.batches == "shuffled":
            raise ValueError(f"{loss} needs positives: set encoder.batches to grouped or sampled")
        if loss == "lmcl" and self.encoder.classifier != "cosine":
            raise ValueError("lmcl needs encoder.classifier=cosine")
        return self

    @property
    def parts(self) -> Method:
        return Method.parse(self.method)

    @property
    def unit_length(self) -> bool:
        return self.parts.unit_length if self.encoder.normalize is None else self.encoder.normalize

    def training_inputs(self) -> dict[str, Any]:
        """What stage 1 depends on. Methods for which this is equal share one encoder."""
        # A cosine classifier never sees the features' length.
        normalize = self.unit_length if self.encoder.classifier == "linear" else None
        trained = self.encoder.model_dump(exclude={"words"})
        return {"model": self.model, "loss": self.parts.loss, **trained, "normalize": normalize}
