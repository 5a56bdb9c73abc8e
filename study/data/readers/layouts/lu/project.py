"""The Bot Framework's `.lu` format, for LUIS: a file with those that it refers to, or a folder of them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from glob import escape
from itertools import chain
from os.path import normpath
from pathlib import Path

from study.data.dataset import Row, Splits, split_named
from study.data.readers.layouts.languages import chosen_language
from study.data.readers.layouts.lu.file import LuFile, Sentence, parsed
from study.data.readers.layouts.lu.markup import Markup, is_pattern
from study.data.readers.ledger import data_files
from study.data.readers.limits import within_limits
from study.data.readers.source import Source

_LOCALE = re.compile(r"[a-z]{2}-[a-z]{2}")


class _Library:
    """The `.lu` files in or below one folder. A reference to any other file is named, and never followed."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._folder = source.path if source.path.is_dir() else source.path.parent
        self._files: dict[Path, LuFile] = {}
        self.unfollowed: list[str] = []

    @cached_property
    def paths(self) -> list[Path]:
        found = (path for path in data_files(self._folder) if path.suffix.lower() == ".lu")
        # Composer writes copies there, mixed with the sentences of other dialogs.
        return [path for path in found if "generated" not in path.relative_to(self._folder).parts[:-1]]

    def file(self, path: Path) -> LuFile:
        if path == self._source.path and path not in self._files:
            self._files[path] = parsed(self._source)
        elif path not in self._files:
            with replace(self._source, path=self._folder).inside(path) as file:
                self._files[path] = parsed(file)
        return self._files[path]

    def referred_to(self, target: str, origin: Path) -> list[Path]:
        """Find the files of a reference such as `other.lu`, `en/*` or `en/**`."""
        place = _folded(origin.parent / target.strip().replace("\\", "/"))
        found = [path for path in self.paths if _is_at(_folded(path), place)]
        if not found and _LOCALE.fullmatch(_locale_in_name(origin)):
            # Composer leaves out the folder and the locale: common.lu is common.en-us.lu.
            found = [path for path in self.paths if path.name.lower() == f"{place.stem}.{_locale_in_name(origin)}.lu"]
        if not found:
            self.unfollowed.append(target)
        return found

    def with_imports(self, paths: list[Path]) -> list[Path]:
        found = list(paths)
        for path in found:
            for target in dict.fromkeys(self.file(path).imports):
                found += [other for other in self.referred_to(target, path) if other not in found]
        return found


def _folded(path: Path) -> Path:
    """Spell a path as Windows compares it, as most of these files were written there."""
    return Path(normpath(path.absolute()).lower())


def _is_at(path: Path, place: Path) -> bool:
    if place.name == "**":
        return path.is_relative_to(place.parent)
    return path.parent == place.parent and place.name in ("*", "*.lu", path.name)


def read(source: Source) -> Splits | None:
    library = _Library(source)
    if source.suffix == ".lu":
        paths = [source.path]
    elif source.path.is_dir() and library.paths:
        source.ledger.settle_files(library.paths)
        paths = _in_one_language(source, library)
    else:
        return None
    paths = library.with_imports(paths)
    values: dict[str, list[str]] = defaultdict(list)
    for path in paths:
        for name, own in library.file(path).values.items():
            values[name] += own
    markup, splits = Markup(source, values), defaultdict(list)
    # Without a train.lu beside it, test.lu may be an intent's file.
    has_splits = any(split_named(path.stem) == "train" for path in paths)
    for path in paths:
        split = split_named(path.stem) if has_splits else None
        splits[split or "train"].append(_rows(source, library, markup, path))
    rows = {split: list(within_limits(chain.from_iterable(parts))) for split, parts in splits.items()}
    source.name_unread("they lead to no intent's sentences within the folder", list(dict.fromkeys(library.unfollowed)))
    return rows


def _in_one_language(source: Source, library: _Library) -> list[Path]:
    tags = {path: _language_of(path, library) for path in library.paths}
    if not (offered := sorted(set(tags.values()) - {""})):
        return library.paths
    english = min(offered, key=lambda tag: (tag != "en-us", not tag.startswith("en")))
    language = chosen_language(source, offered, lambda: english)
    return [path for path, tag in tags.items() if tag in ("", language)]


def _language_of(path: Path, library: _Library) -> str:
    """Take it from a name such as bot.en-us.lu, from the folder's name, or from the file's own setting."""
    folder = path.parent.name.lower()
    for word in (_locale_in_name(path), folder):
        if _LOCALE.fullmatch(word):
            return word
    # Two letters are a language only if the file has a translation beside it, as in de/bot.lu and en/bot.lu.
    if len(folder) == 2 and sum(other.match(f"??/{escape(path.name)}") for other in library.paths) > 1:
        return folder
    return library.file(path).settings.get("app.culture", "")


def _locale_in_name(path: Path) -> str:
    return Path(path.stem).suffix[1:].lower()


def _rows(source: Source, library: _Library, markup: Markup, path: Path) -> Iterator[Row]:
    file = library.file(path)
    borrowed = (sentence for reference in file.borrowed for sentence in _borrowed(library, reference, path))
    last = Sentence("", "")
    for marked in chain(file.sentences, borrowed):
        sentence = marked._replace(text=markup.plain(marked.text))
        # Bullets under a sentence repeat it, each with some of its entities.
        if sentence.indent > last.indent and sentence[:2] == last[:2]:
            continue
        last = sentence
        yield Row(sentence.text, source.intent_or_none(sentence.intent))


def _borrowed(library: _Library, reference: Sentence, origin: Path) -> Iterator[Sentence]:
    """Follow a reference such as `other.lu#Help`, `other.lu#Help*patterns*` or `other.lu#*utterances*`."""
    target, _, part = reference.text.partition("#")
    intent, _, kinds = part.partition("*")
    is_empty = True
    for path in library.referred_to(target, origin) if target else [origin]:
        file = library.file(path)
        library.unfollowed += [each.text for each in file.borrowed if each.intent == intent]
        for sentence in file.sentences:
            kind = "patterns" if is_pattern(sentence.text) else "utterances"
            if intent in ("", sentence.intent, sentence.intent.replace(" ", "-")) and kind in (kinds.lower() or kind):
                is_empty = False
                yield sentence._replace(intent=reference.intent)
    if is_empty and target not in library.unfollowed:
        library.unfollowed.append(reference.text)
