"""Each loss's own settings. They are not in its file, as plans and reports read them without importing torch."""

from typing import Self

from pydantic import Field, model_validator

from trainers.settings.encoder import CommonEncoderSettings


class ContrastiveSettings(CommonEncoderSettings):
    temperature: float = Field(0.1, gt=0, description="τ, the temperature of the contrastive loss.")
    contrastive_weight: float = Field(
        0.25, ge=0, le=1, description="λ, the contrastive term's share of the loss. The rest is cross-entropy."
    )


class NearestKeysSettings(ContrastiveSettings):
    nearest_keys: int = Field(25, ge=1, description="How many of its class's nearest keys are a row's positives.")
    queue: int = Field(6500, ge=1, le=100_000, description="How many earlier rows are kept as keys.")
    momentum: float = Field(
        0.999, ge=0, lt=1, description="The share of the keys' encoder that a step leaves unchanged."
    )


class GroupSettings(ContrastiveSettings):
    all_pairs: bool = Field(False, description="Contrast a pair with its group's other pairs too, as CLAB's code does.")
    count_partners: bool = Field(False, description="Cross-entropy also counts an anchor's positives and negatives.")

    @model_validator(mode="after")
    def _has_positives(self) -> Self:
        if self.batches == "shuffled":
            raise ValueError("needs positives: set encoder.batches to grouped or sampled")
        return self


class _OnCosines(CommonEncoderSettings):
    @model_validator(mode="after")
    def _has_cosines(self) -> Self:
        if self.classifier != "cosine":
            raise ValueError("needs encoder.classifier=cosine")
        return self


class LargeMarginSettings(_OnCosines):
    margin: float = Field(0.35, ge=0, description="The margin of the large-margin cosine loss.")
    margin_scale: float = Field(30.0, gt=0, description="The scale of the large-margin cosine loss.")


class DistanceAwareSettings(_OnCosines):
    distance_scale: float = Field(4.0, gt=0, description="α, the scale of DA-ADB's logits.")
