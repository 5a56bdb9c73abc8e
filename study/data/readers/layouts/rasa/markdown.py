"""The Markdown in which Rasa 1 and 2 kept their sentences."""

import re

from study.data.readers.layouts.outline import lines_of
from study.data.readers.source import Source
from trainers.errors import BadInput

_SECTION = re.compile(r"(?P<kind>intent|synonym|regex|lookup)\s*:\s*(?P<name>.*)", re.IGNORECASE)
_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_BOTS_TURN = re.compile(r"^[ \t]*- *(utter|action)_", re.MULTILINE)
# A test story also gives the user's words, as in "* greet: hello".
_USERS_WORDS = re.compile(r"^[ \t]*\* *[\w/+.-]+ *:", re.MULTILINE)


def examples(source: Source) -> list[tuple[str, str]] | None:
    """Give each sentence with its intent. Stories give none, and a file that is not Rasa's gives None."""
    lines = list(lines_of(_COMMENT.sub("", source.text)))
    if not any(line.is_heading and _SECTION.fullmatch(line.text) for line in lines):
        return [] if _BOTS_TURN.search(source.text) and not _USERS_WORDS.search(source.text) else None
    sentences = []
    strays = []
    kind = name = ""
    for line in lines:
        section = _SECTION.fullmatch(line.text)
        # People write comments after a single `#`, and Rasa reads on below them.
        if line.is_heading and (section or line.mark != "#"):
            kind, name = (section["kind"].lower(), section["name"]) if section else ("", "")
            if kind == "intent" and not name:
                raise BadInput("A heading `## intent:` names no intent. Put its name after the colon.")
        elif kind == "intent" and line.is_bullet:
            sentences.append((line.text, name))
        elif kind in ("intent", ""):
            strays.append(line.text)
    source.name_unread("they are no bullets under `## intent:NAME`", list(filter(None, strays)))
    return sentences
