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
    """This holds the `.lu` files in or below one folder. A reference to any other file is named, and never followed."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._folder = source.path if source.path.is_dir() else source.path.parent
        self._files: dict[Path, LuFile] = {}
        self.unfollowed: list[str] = []

    @cached_property
    def paths(self) -> list[Path]:
        """Return the paths of all `.lu` files, except generated ones."""
        paths = (path for path in data_files(self._folder) if path.suffix.lower() == ".lu")
        # Composer writes copies there, mixed with the sentences of other dialogs.
        return [path for path in paths if "generated" not in path.relative_to(self._folder).parts[:-1]]

    def file(self, path: Path) -> LuFile:
        """Return a parsed file. Each is parsed only once."""
        if path == self._source.path and path not in self._files:
            self._files[path] = parsed(self._source)
        elif path not in self._files:
            with replace(self._source, path=self._folder).inside(path) as file:
                self._files[path] = parsed(file)
        return self._files[path]

    def referred_to(self, target: str, origin: Path) -> list[Path]:
        """Find the files of a reference such as `other.lu`, `en/*` or `en/**`."""
        place = _folded(origin.parent / target.strip().replace("\\", "/"))
        paths = [path for path in self.paths if _is_at(_folded(path), place)]
        if not paths and _LOCALE.fullmatch(_locale_in_name(origin)):
            # Composer leaves out the folder and the locale: common.lu is common.en-us.lu.
            paths = [path for path in self.paths if path.name.lower() == f"{place.stem}.{_locale_in_name(origin)}.lu"]
        if not paths:
            self.unfollowed.append(target)
        return paths

    def with_imports(self, paths: list[Path]) -> list[Path]:
        """Return these paths, followed by all that they import in turn."""
        reached = list(paths)
        for path in reached:
            for target in dict.fromkeys(self.file(path).imports):
                reached += [other for other in self.referred_to(target, path) if other not in reached]
        return reached


def _folded(path: Path) -> Path:
    """Spell a path as Windows compares it, as most of these files were written there."""
    return Path(normpath(path.absolute()).lower())


def _is_at(path: Path, place: Path) -> bool:
    """Tell whether a file is the one that a reference names, or matches its `*` or `**`."""
    if place.name == "**":
        return path.is_relative_to(place.parent)
    return path.parent == place.parent and place.name in ("*", "*.lu", path.name)


def read(source: Source) -> Splits | None:
    """Return the rows by split of a `.lu` file or of a folder of them, or None if the source is neither."""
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
        for name, of_file in library.file(path).values.items():
            values[name] += of_file
    markup = Markup(source, values)
    splits = defaultdict(list)
    # Without a train.lu beside it, test.lu may be an intent's file.
    has_splits = any(split_named(path.stem) == "train" for path in paths)
    for path in paths:
        split = split_named(path.stem) if has_splits else None
        splits[split or "train"].append(_rows(source, library, markup, path))
    rows = {split: list(within_limits(chain.from_iterable(parts))) for split, parts in splits.items()}
    source.name_unread("they lead to no intent's sentences within the folder", list(dict.fromkeys(library.unfollowed)))
    return rows


def _in_one_language(source: Source, library: _Library) -> list[Path]:
    """Return the paths of the files in the chosen language, and of those that name no language."""
    tags = {path: _language_of(path, library) for path in library.paths}
    offered = sorted(set(tags.values()) - {""})
    if not offered:
        return library.paths
    english = min(offered, key=lambda tag: (tag != "en-us", not tag.startswith("en")))
    language = chosen_language(source, offered, lambda: english)
    return [path for path, tag in tags.items() if tag in ("", language)]


def _language_of(path: Path, library: _Library) -> str:
    """Find a file's language in a name such as bot.en-us.lu, in its folder's name, or in its own setting."""
    folder = path.parent.name.lower()
    for word in (_locale_in_name(path), folder):
        if _LOCALE.fullmatch(word):
            return word
    # Two letters are a language only if the file has a translation beside it, as in de/bot.lu and en/bot.lu.
    if len(folder) == 2 and sum(other.match(f"??/{escape(path.name)}") for other in library.paths) > 1:
        return folder
    return library.file(path).settings.get("app.culture", "")


def _locale_in_name(path: Path) -> str:
    """Return the part of a file's name before `.lu` that may be a locale, as in bot.en-us.lu."""
    return Path(path.stem).suffix[1:].lower()


def _rows(source: Source, library: _Library, markup: Markup, path: Path) -> Iterator[Row]:
    """Yield a row in plain words for each sentence that a file has or borrows."""
    file = library.file(path)
    borrowed = (sentence for reference in file.borrowed for sentence in _borrowed(library, reference, path))
    last = Sentence("", "")
    for marked in chain(file.sentences, borrowed):
        sentence = marked._replace(text=markup.plain(marked.text))
        # Bullets under a sentence repeat it, each with some of its entities.
        if sentence.indent > last.indent and sentence.text == last.text and sentence.intent == last.intent:
            continue
        last = sentence
        yield Row(sentence.text, source.intent_or_none(sentence.intent))


def _borrowed(library: _Library, reference: Sentence, origin: Path) -> Iterator[Sentence]:
    """Follow a reference such as `other.lu#Help`, `other.lu#Help*patterns*` or `other.lu#*utterances*`."""
    target, _, part = reference.text.partition("#")
    intent, _, kinds = part.partition("*")
    is_empty = True
    paths = library.referred_to(target, origin) if target else [origin]
    for path in paths:
        file = library.file(path)
        library.unfollowed += [further.text for further in file.borrowed if further.intent == intent]
        for sentence in file.sentences:
            kind = "patterns" if is_pattern(sentence.text) else "utterances"
            if intent in ("", sentence.intent, sentence.intent.replace(" ", "-")) and kind in (kinds.lower() or kind):
                is_empty = False
                yield sentence._replace(intent=reference.intent)
    if is_empty and target not in library.unfollowed:
        library.unfollowed.append(reference.text)
