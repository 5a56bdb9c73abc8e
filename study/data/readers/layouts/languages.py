"""Which language of an export is read, where it has the same intents in several."""

from collections.abc import Callable

from study.data.readers.source import Source
from study.text import first_few
from trainers.errors import unknown_name


def chosen_language(source: Source, offered: list[str], default_language: Callable[[], str]) -> str:
    """Choose the language to read: that of --language, or the bot's default, or the first. Warn of the others."""
    if wanted := source.columns.language:
        matching = [tag for tag in offered if source.columns.wants_language(tag.replace("_", "-"))]
        if not matching:
            raise unknown_name("--language", wanted, offered)
        chosen = matching[0]
    else:
        default = default_language()
        chosen = default if default in offered or not offered else offered[0]
    if others := [tag for tag in offered if tag != chosen]:
        source.warnings.append(f"Only its phrases in '{chosen}' are read. --language chooses {first_few(others)}.")
    return chosen
