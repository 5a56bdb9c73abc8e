"""Azure's conversational language understanding, and LUIS before it."""

from collections import defaultdict
from typing import Any

from pydantic import BaseModel

from study.data.dataset import Row, Splits
from study.data.readers.layouts.shapes import shaped
from study.data.readers.source import Source
from trainers.errors import unknown_name


class _Utterance(BaseModel):
    text: str
    intent: str
    language: str | None = None
    dataset: str | None = None
    entities: Any = None

    def row(self, source: Source, number: int) -> Row:
        """Return this utterance as a row, and note whether it has entities."""
        source.notice(entities=self.entities)
        return Row(self.text, source.intent_or_none(self.intent), number)


def read_clu(source: Source) -> Splits | None:
    """Return the rows of an Azure CLU project by split, or None if the source is not one."""
    assets = source.json_object.get("assets")
    if not isinstance(assets, dict) or "utterances" not in assets:
        return None
    utterances = shaped(list[_Utterance], assets["utterances"], "assets.utterances")
    splits = defaultdict(list)
    for number, utterance in enumerate(utterances, 1):
        if not utterance.language or source.columns.wants_language(utterance.language):
            split = "test" if (utterance.dataset or "").lower() == "test" else "train"
            splits[split].append(utterance.row(source, number))
    if utterances and not splits:
        languages = sorted({str(utterance.language) for utterance in utterances})
        raise unknown_name("--language", str(source.columns.language), languages)
    return splits


def read_luis(source: Source) -> Splits | None:
    """Return the rows of a LUIS app, or None if the source is not one."""
    content = source.json_object
    if "utterances" not in content or not content.keys() & {"luis_schema_version", "culture", "versionId"}:
        return None
    utterances = shaped(list[_Utterance], content["utterances"], "utterances")
    return {"train": [utterance.row(source, number) for number, utterance in enumerate(utterances, 1)]}
