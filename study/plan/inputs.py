"""All that workers need from the driver. It travels through Ray once, so no disk is shared."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from study.data.dataset import Dataset
from study.own_modules import check_own_parts
from study.plan.own_code import own_sources
from study.store.reader import Record, Study
from trainers.common.file_bundle import FileBundle
from trainers.common.keys import files_key
from trainers.errors import BadInput
from trainers.pretrained.model_files import ModelFiles, find_model
from trainers.settings import EncoderSettings, Settings
from trainers.settings.encoder import EncoderView

_E5_HINT = "add --set 'encoder.prompt=query: ', or give its view that prompt."
MODEL_DIGEST, _ID_DIGEST, _ROWS_DIGEST = "digest of its files", "digest of its code", "digest of its rows"


@dataclass
class StudyInputs:
    remote: bool = False
    """Whether workers may be on other machines."""
    recorded: dict[str, Record] = field(default_factory=dict)
    """The definitions that the study already has."""
    datasets: dict[str, Dataset] = field(default_factory=dict)
    models: dict[str, ModelFiles] = field(default_factory=dict)
    id_digests: dict[str, str] = field(default_factory=dict)
    """Of each of the user's modules."""
    cache_digests: dict[str, str] = field(default_factory=dict)
    """Of each module with all the user's code that it imports."""
    model_bundles: dict[str, FileBundle] = field(default_factory=dict)
    module_bundles: dict[str, FileBundle] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    earlier_texts: dict[str, list[list[str]]] = field(default_factory=dict)
    """Of each dataset's last version, by split. The cache may have them encoded."""

    def add(self, settings: Settings, allow_import: Collection[str]) -> None:
        """Find and check the model and the modules that these settings name."""
        check_own_parts(settings.parts, allow_import)
        for module in settings.parts.own_modules:
            if module not in self.id_digests:
                self._add_module(module)
        for name in settings.models:
            self.model(name, allow_import)
        views: list[EncoderSettings | EncoderView] = [settings.encoder, *settings.encoder.views]
        for name, view in zip(settings.models, views, strict=True):
            prompt = self.models[name].declaration.overridden(view.pooling, view.prompt).prompt
            if not prompt and view.prompt is None and re.search(r"\be5-(small|base|large)", Path(name).name):
                self.warnings.append(f"'{name}' needs a prompt that it does not declare: {_E5_HINT}")
        layers, depth = settings.encoder.trained_layers, self.models[settings.model].depth
        if layers != "all" and layers > depth:
            raise BadInput(
                f"encoder.trained_layers is {layers}, and '{settings.model}' has {depth} layers that can be "
                f"trained apart. Set it to {depth} or fewer, or to all."
            )

    def model(self, name: str, allow_import: Collection[str]) -> ModelFiles:
        if name not in self.models:
            self._add_model(name, allow_import)
        return self.models[name]

    def _add_model(self, name: str, allow_import: Collection[str]) -> None:
        model = find_model(name, allow_import)
        recorded = {facts.get(MODEL_DIGEST) for facts in self.recorded.values()}
        if model.digest not in recorded and model.release_1_digest in recorded:
            model = model.as_in_release_1()
            self.warnings.append(
                f"This study began with '{name}' as a plain, mean-pooled model, and goes on so. "
                "Its makers meant otherwise, and a new --out would follow them."
            )
        if model.declaration_unknown:
            self.warnings.append(
                f"huggingface.co is out of reach, so it is not known whether '{name}' declares its own pooling."
            )
        self.models[name], self.model_bundles[name] = model, FileBundle.of(model.folder, model.files, self.remote)

    def _add_module(self, module: str) -> None:
        sources = own_sources(module)
        self.module_bundles |= {name: FileBundle.of(*source, self.remote) for name, source in sources.items()}
        whole = files_key({name: path for source in sources.values() for name, path in source.files.items()})
        # Release 1 left a module's imports out of its ids, and its studies go on with them.
        alone = files_key(next(iter(sources.values())).files)
        from_release_1 = self.recorded.get(f"module '{module}'", {}).get(_ID_DIGEST) == alone
        self.id_digests[module], self.cache_digests[module] = alone if from_release_1 else whole, whole

    def definitions(self) -> dict[str, Record]:
        return {
            **{f"dataset '{name}'": {_ROWS_DIGEST: d.digest} for name, d in self.datasets.items()},
            **{f"model '{name}'": {MODEL_DIGEST: m.digest} for name, m in self.models.items()},
            **{
                f"module '{name}'": {_ID_DIGEST: digest, "digest of all that it imports": self.cache_digests[name]}
                for name, digest in self.id_digests.items()
            },
        }

    def size_of(self, settings: Settings) -> int:
        """In proportion to the encoders' work for a token."""
        return sum(self.models[name].depth * self.models[name].width ** 2 for name in settings.models)

    def digests(self, dataset: str, settings: Settings) -> list[str]:
        """Of all that a result depends on besides its settings."""
        modules = [self.id_digests[module] for module in settings.parts.own_modules]
        return [self.datasets[dataset].digest, *(self.models[name].digest for name in settings.models), *modules]


def recorded_digest(study: Study, dataset: str) -> str | None:
    return study.manifest["inputs"].get(f"dataset '{dataset}'", {}).get(_ROWS_DIGEST)


def stored_other_rows(study: Study, dataset: Dataset) -> Dataset | None:
    """The study's copy of the dataset of this name, if that differs."""
    digest = recorded_digest(study, dataset.name)
    if not digest or digest == dataset.digest or not (study.folder / "data" / f"{digest}.arrow").is_file():
        return None
    return study.own_dataset(dataset.name, digest)


def as_the_study_cut_it(dataset: Dataset, study: Study | None) -> Dataset:
    """A study keeps the dev and test rows that it began with, though a later version may cut others from the file."""
    if not study or not (stored := stored_other_rows(study, dataset)):
        return dataset

    def as_given(cut: Dataset) -> Counter[tuple[bool, str, str | None]]:
        is_given_test = "test" not in cut.made
        return Counter((split == "test" and is_given_test, *row[:2]) for split, rows in cut.splits() for row in rows)

    is_same = dataset.made and (stored.made, as_given(stored)) == (dataset.made, as_given(dataset))
    return replace(stored, warnings=dataset.warnings) if is_same else dataset
