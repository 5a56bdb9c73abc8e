"""Reading the models of earlier releases. Each function gives what today's release would have stored."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from study.data.dataset import Row
from study.data.privacy import fingerprint_of
from study.model.folder.layout import WEIGHTS, damaged
from trainers.pretrained.architecture import Architecture
from trainers.views.redaction import Vocabulary

# These switches said how to read a message, which all models now do in the same way.
_RETIRED_FIELDS = ("rejects_unreadable", "whole_messages")


def upgraded_description(content: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Return the content of a `model.json` of any format, with today's fields."""
    content = {name: value for name, value in content.items() if name not in _RETIRED_FIELDS}
    if content["format"] == 1:
        content["architectures"] = [_architecture_of_format_1(content.pop("shape"), folder)]
    return content


def _architecture_of_format_1(shape: dict[str, Any], folder: Path) -> Architecture:
    """Describe format 1's encoder, which was one mean-pooled model in our packed layers."""
    try:
        with safe_open(folder / WEIGHTS, "numpy") as weights:
            positions, width = weights.get_slice("backbone.positions").get_shape()
    except (OSError, SafetensorError):
        raise damaged(folder / WEIGHTS) from None
    depth = shape.pop("depth")
    return Architecture(
        network="packed", details=shape, word_table="words", depth=depth, width=width, positions=positions
    )


def upgraded_listing(listing: dict[str, Any]) -> dict[str, Any]:
    """Return the content of an `examples.json` of any format, with today's fields."""
    if "vocabulary" in listing:
        return listing
    own_texts = listing.get("words") or [text for text in listing["texts"] if text]
    return listing | {
        "fingerprints": [None] * len(listing["texts"]),
        "added": [],
        "corrected": [],
        # Format 2 kept the texts of out-of-scope rows. Format 3 kept nothing of them.
        "out_of_scope": [fingerprint_of(text) for text in listing.get("marked", ())],
        "vocabulary": sorted(Vocabulary().with_words_of(own_texts).digests),
        "additions": [],
        # A digest can't be turned into today's key, so `correction_keys` tries this kind too.
        "corrections": listing.get("pinned", {}),
    }


def upgrade_warnings(rows: list[Row]) -> list[str]:
    """Return warnings about what no migration can mend in a model that has learnt these rows."""
    if all(row.fingerprint or row.text for row in rows):
        return []
    return ["An older release made this model, so customers' words may be read from it. Export it again."]
