"""Every setting of a run, as frozen plain values. Importing this needs no torch.

The defaults are part of the stored format, as runs' ids leave them out. Change a recipe, never a default.
"""

import pkgutil
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self, get_type_hints

from pydantic import BaseModel, ValidationError, create_model, field_validator, model_validator

from trainers.common.frozen import Frozen
from trainers.common.keys import key_of
from trainers.detectors import DetectorSettings
from trainers.settings.encoder import AFTER_TRAINING, CommonEncoderSettings, TrainedLayers
from trainers.settings.methods import DETECTORS, LOSSES, Method

LOSS_SETTINGS = {name: loss.settings for name, loss in LOSSES.items()}
DETECTOR_SETTINGS: dict[str, type[DetectorSettings]] = {
    name: get_type_hints(pkgutil.resolve_name(path))["settings"] for name, path in DETECTORS.items()
}


def _flat_class(name: str, common: type[BaseModel], parts: Iterable[type[BaseModel]]) -> Any:
    """One class with the settings of all parts, as recipes, stored runs and users' own parts see them."""
    fields: dict[str, Any] = {key: (f.annotation, f) for part in parts for key, f in part.model_fields.items()}
    return create_model(name, __base__=common, __module__=__name__, **fields)


if TYPE_CHECKING:
    EncoderSettings = CommonEncoderSettings
    BoundarySettings = DetectorSettings
else:
    EncoderSettings = _flat_class("EncoderSettings", CommonEncoderSettings, LOSS_SETTINGS.values())
    BoundarySettings = _flat_class("BoundarySettings", DetectorSettings, DETECTOR_SETTINGS.values())


def _narrowed(flat: BaseModel, own: Any) -> Any:
    return own(**{name: getattr(flat, name) for name in own.model_fields})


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
        if (loss := self.parts.loss) in LOSS_SETTINGS:
            try:
                _narrowed(self.encoder, LOSS_SETTINGS[loss])
            except ValidationError as error:
                raise ValueError(f"{loss} {error.errors()[0]['ctx']['error']}") from None
        return self

    @property
    def parts(self) -> Method:
        return Method.parse(self.method)

    @property
    def unit_length(self) -> bool:
        return self.parts.unit_length if self.encoder.normalize is None else self.encoder.normalize

    @property
    def trained_layers(self) -> TrainedLayers:
        """0 if they would be run only as they are."""
        return self.encoder.trained_layers if self.encoder.epochs or self.boundary.dropout else 0

    @property
    def has_adapters(self) -> bool:
        return bool(self.encoder.lora and self.trained_layers)

    def with_adapters_merged(self) -> Self:
        """For weights that have taken their adapters in, as an export's have."""
        return self.model_copy(update={"encoder": self.encoder.model_copy(update={"lora": 0})})

    @property
    def models(self) -> list[str]:
        return [self.model, *(view.model for view in self.encoder.views)]

    def with_models(self, names: Iterable[str]) -> Self:
        first, *others = names
        views = [v.model_copy(update={"model": name}) for v, name in zip(self.encoder.views, others, strict=True)]
        return self.model_copy(update={"model": first, "encoder": self.encoder.model_copy(update={"views": views})})

    def unused(self) -> dict[str, str]:
        """The settings that have no effect on this run, by dotted key, each with the reason."""
        found: dict[str, str] = {}
        for section, flat, part, registered in (
            ("encoder", self.encoder, self.parts.loss, LOSS_SETTINGS),
            ("boundary", self.boundary, self.parts.detector, DETECTOR_SETTINGS),
        ):
            # A user's own part may read any setting.
            if part in registered:
                own = _narrowed(flat, registered[part])
                unread = {*type(flat).model_fields} - {*type(own).model_fields}
                unread |= {f"options.{name}" for name in flat.options}
                reasons = own.unused() | dict.fromkeys(unread, f"{part} does not read it")
                found |= {f"{section}.{name}": reason for name, reason in reasons.items()}
        return found

    def training_key(self) -> str | None:
        """Equal for settings that share an encoder's weights. None if nothing is trained."""
        return key_of(self.training_inputs()) if self.encoder.epochs else None

    def training_inputs(self) -> dict[str, Any]:
        """What an encoder's training depends on. Methods for which this is equal share one encoder."""
        # A cosine classifier never sees the features' length.
        sees_length = self.encoder.classifier == "linear" or self.encoder.stop_on == "centres"
        normalize = self.unit_length if sees_length else None
        trained = self.encoder.model_dump(exclude=AFTER_TRAINING) | {"trained_layers": self.trained_layers}
        return {"model": self.model, "loss": self.parts.loss, **trained, "normalize": normalize}
