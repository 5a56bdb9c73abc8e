"""All that `fit` needs besides settings and a split. It travels through Ray once, so no disk is shared."""

import pkgutil
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from study.data.dataset import Dataset
from study.fitting.cell_code import cell_digest
from study.fitting.user_code import own_sources
from study.user_modules import check_own_parts
from trainers.common.file_bundle import FileBundle
from trainers.common.keys import files_key
from trainers.errors import BadInput
from trainers.pretrained.model_files import ModelFiles, find_model
from trainers.settings import EncoderSettings, Settings
from trainers.settings.encoder import EncoderView
from trainers.settings.methods import CELLS

_E5_HINT = "add --set 'encoder.prompt=query: ', or give its view that prompt."


@dataclass
class Inputs:
    """This gathers the datasets, the pretrained models and the user's code that a plan names."""

    remote: bool = False
    """This is true if workers may be on other machines."""
    datasets: dict[str, Dataset] = field(default_factory=dict)
    models: dict[str, ModelFiles] = field(default_factory=dict)
    modules: dict[str, str] = field(default_factory=dict)
    """This has the digest of each of the user's modules, with all the user's code that it imports."""
    model_bundles: dict[str, FileBundle] = field(default_factory=dict)
    module_bundles: dict[str, FileBundle] = field(default_factory=dict)
    cell_classes: dict[str, type] = field(default_factory=dict)
    """These are the classes from a notebook's cells, by name. Ray sends them with their code."""
    warnings: list[str] = field(default_factory=list)
    earlier_texts: dict[str, list[list[str]]] = field(default_factory=dict)
    """These are the texts of each dataset's last version, by split. The cache may have them encoded."""

    def add(self, settings: Settings, allow_import: Collection[str]) -> None:
        """Find and check the model and the modules that these settings name."""
        check_own_parts(settings.parts, allow_import)
        for module in settings.parts.own_modules:
            if module not in self.modules:
                self._add_module(module)
        for name in settings.models:
            self.model(name, allow_import)
        views: list[EncoderSettings | EncoderView] = [settings.encoder, *settings.encoder.views]
        for name, view in zip(settings.models, views, strict=True):
            prompt = self.models[name].declaration.overridden(view.pooling, view.prompt).prompt
            if not prompt and view.prompt is None and re.search(r"\be5-(small|base|large)", Path(name).name):
                self.warnings.append(f"'{name}' needs a prompt that it does not declare: {_E5_HINT}")
        layers = settings.encoder.trained_layers
        depth = self.models[settings.model].depth
        if layers != "all" and layers > depth:
            raise BadInput(
                f"encoder.trained_layers is {layers}, and '{settings.model}' has {depth} layers that can be "
                f"trained apart. Set it to {depth} or fewer, or to all."
            )

    def model(self, name: str, allow_import: Collection[str]) -> ModelFiles:
        """Return a pretrained model's files, and add them to the inputs if they are new."""
        if name not in self.models:
            self._add_model(name, allow_import)
        return self.models[name]

    def _add_model(self, name: str, allow_import: Collection[str]) -> None:
        model = find_model(name, allow_import)
        if model.declaration_unknown:
            self.warnings.append(
                f"huggingface.co is out of reach, so it is not known whether '{name}' declares its own pooling."
            )
        self.models[name] = model
        self.model_bundles[name] = FileBundle.of(model.folder, model.files, self.remote)

    def _add_module(self, module: str) -> None:
        """Record the digest of a user's module or of a notebook's class, and pack its code for the workers."""
        if module.startswith(f"{CELLS}:"):
            class_name = module.split(":")[1]
            defined = pkgutil.resolve_name(module)
            self.cell_classes[class_name] = defined
            self.modules[module] = cell_digest(defined)
            return
        sources = own_sources(module)
        self.module_bundles |= {name: FileBundle.of(*source, self.remote) for name, source in sources.items()}
        files = {name: path for source in sources.values() for name, path in source.files.items()}
        self.modules[module] = files_key(files)

    def size_of(self, settings: Settings) -> int:
        """Return a number that is in proportion to the encoders' work for one token."""
        return sum(self.models[name].depth * self.models[name].width ** 2 for name in settings.models)

    def digests_by_name(self, dataset: str, settings: Collection[Settings]) -> dict[str, dict[str, str]]:
        """Return the digests of the dataset and of these settings' models and modules, by kind and name."""
        return {
            "dataset": {dataset: self.datasets[dataset].digest},
            "model": {name: self.models[name].digest for candidate in settings for name in candidate.models},
            "module": {name: self.modules[name] for candidate in settings for name in candidate.parts.own_modules},
        }

    def digests(self, dataset: str, settings: Settings) -> list[str]:
        """Return the digests of all that a result depends on besides its settings."""
        modules = [self.modules[module] for module in settings.parts.own_modules]
        return [self.datasets[dataset].digest, *(self.models[name].digest for name in settings.models), *modules]
