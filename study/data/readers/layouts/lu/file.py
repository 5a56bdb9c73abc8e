"""One `.lu` file: its sentences, the values of its lists, and its references to other files."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from study.data.readers.layouts.outline import OutlineLine, lines_of
from study.data.readers.source import Source
from trainers.errors import BadInput

_SETTING = re.compile(r">\s*!#\s*@(?P<name>[\w.]+)\s*=\s*(?P<value>.*)")
_LINK = re.compile(r"\[[^\[\]]*+\]\((?P<target>[^()|]*+)\)")
# "@ list city roles =", "@ city =" and the older "$city:Oslo=" are followed by values.
_LIST = re.compile(r"""@\s*+(?:list\s++)?+(?P<name>"[^"]*"|'[^']*'|[^\s=]+)[^=]*+=""", re.IGNORECASE)
_OLDER_LIST = re.compile(r"\$\s*+(?P<name>[^:]+):(?P<value>[^=]+)=")
_HAS_VALUES = re.compile(r"=$|\b(phrase)?list\b", re.IGNORECASE)
_ANSWER = re.compile(r"^[ \t]*```.*?```", re.DOTALL | re.MULTILINE)


class Sentence(NamedTuple):
    text: str
    """This is the sentence with its markup, or a reference's target."""
    intent: str
    indent: int = 0


@dataclass
class LuFile:
    sentences: list[Sentence] = field(default_factory=list)
    borrowed: list[Sentence] = field(default_factory=list)
    """These references give an intent the sentences of another file."""
    imports: list[str] = field(default_factory=list)
    values: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    settings: dict[str, str] = field(default_factory=dict)


def parsed(source: Source) -> LuFile:
    """Parse one `.lu` file, and warn of the lines that are under no intent."""
    file = LuFile()
    strays = []
    top_heading = ""
    for start, body in _sections(source, file):
        if start.is_heading and not start.text.startswith("?"):
            if not start.text:
                raise BadInput("A heading `#` names no intent. Put its name after it.")
            if start.mark == "#":
                top_heading = start.text
            _take_intent(file, _intent_name(file, top_heading, start), body)
            strays += [line.text for line in body if not line.is_bullet]
        elif start.is_heading:
            strays += [start.text.lstrip("? "), *(line.text for line in body)]
        elif start.text:
            source.notice(entities=True)
            _take_values(file, start.text, body)
            strays += [line.text for line in body if not _belongs_to_an_entity(start.text, line)]
        else:
            strays += [line.text for line in body]
    source.name_unread("they are no bullets under an intent's `# NAME`", strays)
    return file


def _sections(source: Source, file: LuFile) -> list[tuple[OutlineLine, list[OutlineLine]]]:
    """Give each heading or entity with the lines below it. Settings and imports go to `file`."""
    sections: list[tuple[OutlineLine, list[OutlineLine]]] = [(OutlineLine(0, "", ""), [])]
    for line in lines_of(_ANSWER.sub("", source.text)):
        if line.is_heading or (not line.mark and line.text.startswith(("@", "$"))):
            sections.append((line, []))
        elif line.mark:
            sections[-1][1].append(line)
        elif setting := _SETTING.fullmatch(line.text):
            file.settings[setting["name"].lower()] = setting["value"].lower()
        elif link := _LINK.fullmatch(line.text):
            file.imports.append(link["target"])
        elif not line.text.startswith(">"):
            sections[-1][1].append(line)
    return sections


def _intent_name(file: LuFile, top_heading: str, heading: OutlineLine) -> str:
    """Name a heading's intent. Only with sections switched on is `## B` a part of the `# A` above it."""
    if heading.mark == "#" or not top_heading or file.settings.get("enablesections") != "true":
        return heading.text
    return f"{top_heading}/{heading.text}" if file.settings.get("enablemergeintents") == "false" else top_heading


def _take_intent(file: LuFile, intent: str, body: list[OutlineLine]) -> None:
    """Add the bullets under an intent's heading to the file, as its sentences or as references."""
    for line in body:
        if line.is_bullet and (link := _LINK.fullmatch(line.text)):
            file.borrowed.append(Sentence(link["target"], intent))
        elif line.is_bullet:
            file.sentences.append(Sentence(line.text, intent, line.indent))


def _take_values(file: LuFile, definition: str, body: list[OutlineLine]) -> None:
    """Add the values of a list entity to the file. Other entities have none."""
    if older := _OLDER_LIST.fullmatch(definition):
        file.values[older["name"].strip()].append(older["value"].strip())
    elif match := _LIST.fullmatch(definition):
        # The bullets without a colon are synonyms.
        values = [line.text.removesuffix(":").strip() for line in body if line.text.endswith(":")]
        file.values[match["name"].strip("\"'")] += values


def _belongs_to_an_entity(definition: str, line: OutlineLine) -> bool:
    """Tell whether a line under an entity's definition is one of its values or parts."""
    return line.is_bullet and (line.text.startswith("@") or bool(_HAS_VALUES.search(definition)))
