"""An NLP.js corpus, or a folder of them. Each intent has its utterances, and may have tests."""

import re
from collections import defaultdict
from typing import Any

from pydantic import BaseModel

from study.data.dataset import Row, Splits
from study.data.readers.layouts.languages import chosen_language
from study.data.readers.layouts.shapes import shaped
from study.data.readers.layouts.slots import SlotFiller
from study.data.readers.ledger import data_files
from study.data.readers.source import Source

_ENTITY = re.compile(r"(?<![\w.])(?:@|%(?=[^\W\d]\w*%))([^\W\d]\w*?)(?:_\d+)?(?:%|\b)")


class _Intent(BaseModel):
    intent: str
    utterances: list[str] = []
    tests: list[str] = []


class _Domain(BaseModel):
    """A corpus without domains has this shape too."""

    data: list[_Intent] = []
    locale: str | None = None
    entities: Any = None


def read(source: Source) -> Splits | None:
    """Return the rows by split of an NLP.js corpus or of a folder of them, or None if the source is neither."""
    domains = _of_folder(source) if source.path.is_dir() else _of_corpus(source)
    if not domains:
        return None
    language = _language(source, domains)
    for domain in domains:
        source.ledger.settle_texts(text for entry in domain.data for text in (*entry.utterances, *entry.tests))
    domains = [domain for domain in domains if _is_in(language, domain.locale)]
    values = _values(domains, language)
    source.notice(entities=values)
    filler = SlotFiller(source, _ENTITY)
    splits: dict[str, list[Row]] = {"train": [], "test": []}
    entries = [entry for domain in domains for entry in domain.data]
    for entry in entries:
        label = source.intent_or_none(entry.intent)
        for split, texts in (("train", entry.utterances), ("test", entry.tests)):
            splits[split] += [Row(filler.filled(text, values), label) for text in texts]
    return splits


def _of_folder(source: Source) -> list[_Domain]:
    """Return the domains of all corpora in a folder."""
    domains = []
    for path in data_files(source.path):
        if path.suffix == ".json" and re.search("corpus|corpora", str(path.relative_to(source.path.parent)).lower()):
            with source.inside(path) as file:
                of_file = _of_corpus(file)
            if of_file:
                source.ledger.settle_files([path])
            else:
                source.ledger.settle_document(path)
            domains += of_file
    return domains


def _of_corpus(source: Source) -> list[_Domain]:
    """Return the domains of one corpus, or none if the source is no corpus."""
    content = source.json_object
    match content:
        case {"data": [{"intent": _} as first, *_]} if first.keys() & {"utterances", "tests", "answers"}:
            domains = [shaped(_Domain, content)]
        case {"domains": [{"data": _}, *_] as listed}:
            # The entities at the top are for all domains.
            domains = [_Domain(entities=content.get("entities")), *shaped(list[_Domain], listed, "domains")]
        case _:
            return []
    source.notice(contexts=content.get("contextData"))
    return domains


def _language(source: Source, domains: list[_Domain]) -> str:
    """Choose among the locales. To NLP.js, en-US and en-GB are one language."""
    tags: dict[str, str] = {}
    for tag in (domain.locale for domain in domains if domain.locale):
        is_asked_for = bool(source.columns.language) and source.columns.wants_language(tag)
        if tag[:2].lower() not in tags or is_asked_for:
            tags[tag[:2].lower()] = tag
    if len(tags) < 2:
        return next(iter(tags), "")
    first = next(iter(tags.values()))
    return chosen_language(source, list(tags.values()), lambda: tags.get("en", first))[:2].lower()


def _is_in(language: str, locale: Any) -> bool:
    """Tell whether a domain or an entity is for this language. An entity may list several."""
    locales = locale if isinstance(locale, list) else [locale]
    return not language or not locale or any(str(tag)[:2].lower() == language for tag in locales)


def _values(domains: list[_Domain], language: str) -> dict[str, list[str]]:
    """Give each entity's values, from all domains. One that is a regular expression has none."""
    values: dict[str, list[str]] = defaultdict(list)
    for domain in domains:
        entities = domain.entities if isinstance(domain.entities, dict) else {}
        for name, entity in entities.items():
            is_listed = isinstance(entity, dict) and _is_in(language, entity.get("locale"))
            options = shaped(dict[str, list[str]], (entity.get("options") if is_listed else None) or {}, "options")
            values[name] += [texts[0] for texts in options.values() if texts]
    return values
