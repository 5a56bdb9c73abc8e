"""All that workers need from the driver. It travels through Ray once, so no disk is shared."""

from collections.abc import Collection
from dataclasses import dataclass, field

from cluster.file_bundle import FileBundle
from study.data.dataset import Dataset
from study.own_modules import check_own_parts, source_files
from trainers.common.keys import files_key
from trainers.encoders.model_files import ModelFiles, find_model
from trainers.errors import BadInput
from trainers.settings import Settings


@dataclass
class StudyInputs:
    remote: bool = False
    """Whether workers may be on other machines."""
    datasets: dict[str, Dataset] = field(default_factory=dict)
    models: dict[str, ModelFiles] = field(default_factory=dict)
    module_digests: dict[str, str] = field(default_factory=dict)
    model_bundles: dict[str, FileBundle] = field(default_factory=dict)
    module_bundles: dict[str, FileBundle] = field(default_factory=dict)

    def add(self, settings: Settings, allow_import: Collection[str]) -> None:
        """Find and check the model and the modules that these settings name."""
        check_own_parts(settings.parts, allow_import)
        for module in settings.parts.own_modules:
            if module not in self.module_digests:
                folder, files = source_files(module)
                self.module_digests[module] = files_key(files)
                self.module_bundles[module] = FileBundle.of(folder, files, self.remote)
        if settings.model not in self.models:
            model = self.models[settings.model] = find_model(settings.model)
            self.model_bundles[settings.model] = FileBundle.of(model.folder, model.files, self.remote)
        if settings.encoder.trained_layers > (depth := self.models[settings.model].depth):
            raise BadInput(
                f"encoder.trained_layers is {settings.encoder.trained_layers}, and '{settings.model}' "
                f"has {depth} layers. Set it to {depth} or fewer."
            )

    def digests(self, dataset: str, settings: Settings) -> list[str]:
        """Of all that a result depends on besides its settings."""
        modules = [self.module_digests[module] for module in settings.parts.own_modules]
        return [self.datasets[dataset].digest, self.models[settings.model].digest, *modules]
