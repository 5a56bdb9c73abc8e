"""A backbone from the cache, so that a worker imports transformers only when it needs weights that are not there."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache as once
from pathlib import Path

from torch import Tensor

from trainers.common.cache import Cache, CacheEntry
from trainers.common.keys import key_of
from trainers.pretrained.architecture import Architecture
from trainers.pretrained.backbone import Backbone
from trainers.pretrained.model_files import ModelFiles

STAGE_VERSION = 2


def cached_backbone(files: ModelFiles, opened: Callable[[], AbstractContextManager[Path]], cache: Cache) -> Backbone:
    """Return the model's backbone. Its weights are converted once, and a node's workers share one map of them."""
    just_converted: list[Backbone] = []

    def converted() -> Backbone:
        from trainers.pretrained.conversion import load_backbone

        with opened() as folder:
            return load_backbone(replace(files, folder=folder))

    def notes() -> CacheEntry:
        just_converted.append(made := converted())
        return CacheEntry({}, {"architecture": made.architecture.model_dump(), "tokenizer": made.tokenizer_json})

    @once
    def tensors() -> dict[str, Tensor]:
        made = just_converted.pop() if just_converted else None
        key = key_of("weights", STAGE_VERSION, files.digest)
        return cache.get(key, lambda: CacheEntry(dict((made or converted()).tensors()))).tensors

    found = cache.get(key_of("backbone", STAGE_VERSION, files.digest), notes).notes
    return Backbone(Architecture.model_validate(found["architecture"]), found["tokenizer"], tensors, files.digest)
