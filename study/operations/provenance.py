"""The command that a model records as its origin."""

import re
import shlex
from collections.abc import Iterable

from study.options import Options, flag

# These say only where things are, or how many cores do the work.
_NOT_RECORDED = {"folder", "model", "file", "to", "data_dir", "threads"}
# A path may be one of a list, or a value inside a setting's YAML.
_FOLDERS_OF_A_PATH = re.compile(r"""(?:^|(?<=[\s,=\[{'"]))/[^,\]}]*/(?=[^,\]}/])""")


def recorded_command(earlier: Iterable[str], words: list[str], request: Options) -> str:
    """Join the earlier commands and this one, which begins with `words`. Of each path, only the last name is kept."""
    words = list(words)
    for name, value in request.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_RECORDED).items():
        if isinstance(value, dict):
            value = [f"{key}={item}" for key, item in value.items()]
        words.append(flag(name))
        if value is not True:
            words.append(",".join(map(str, value)) if isinstance(value, list) else str(value))
    commands = [*map(shlex.split, earlier), words]
    return " && ".join(shlex.join(map(_without_folders, command)) for command in commands)


def _without_folders(word: str) -> str:
    """Shorten the absolute paths in one of a command's words, as a user's folders may name them or a customer."""
    return _FOLDERS_OF_A_PATH.sub("", word)
