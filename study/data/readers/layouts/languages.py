"""Which language of an export is read, where it has the same intents in several."""

from collections.abc import Callable

from study.data.readers.source import Source
from study.text import first_few
from trainers.errors import unknown_name


def chosen_language(source: Source, offered: list[str], own: Callable[[], str]) -> str:
    """`own` gives the bot's default language."""
    if wanted := source.columns.language:
        if not (matching := [tag for tag in offered if source.columns.wants_language(tag.replace("_", "-"))]):
            raise unknown_name("--language", wanted, offered)
        chosen = matching[0]
    else:
        chosen = default if (default := own()) in offered or not offered else offered[0]
    if others := [tag for tag in offered if tag != chosen]:
        source.warnings.append(f"Only its phrases in '{chosen}' are read. --language chooses {first_few(others)}.")
    return chosen
