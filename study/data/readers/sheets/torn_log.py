"""The lines of a JSON Lines file, less any half messages that a kill or a full disk left in a server's log."""

import json
import re
from collections.abc import Iterator

from study.data.readers.source import Source
from study.text import first_few

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_MESSAGE = re.compile(
    rf'\{{"time": {_STRING}, "text": {_STRING}, "predicted": (?:null|{_STRING}), "confidence": [\w.+-]+'
    rf'(?:, "model": {_STRING})?\}}'
)
# What a failed write leaves is followed, on the same line, by the next write.
_NEXT_WRITE = re.compile(r'(?=\{"time": ")')


def whole_lines(source: Source) -> Iterator[tuple[int, str]]:
    """Yield each line with its number from 0. Of a log's torn line, yield only the whole messages, and warn."""
    is_log = any(map(_MESSAGE.search, source.lines()))
    torn = []
    for number, line in enumerate(source.lines()):
        if is_log and _is_torn(line.strip()):
            torn.append(number + 1)
            for part in _NEXT_WRITE.split(line):
                if message := _MESSAGE.match(part):
                    yield number, message[0]
        else:
            yield number, line
    if torn:
        source.warnings.append(f"A message that was only half written is left out, on line {first_few(torn)}.")


def _is_torn(line: str) -> bool:
    """Tell whether a line begins as the server's do, but is not valid JSON. Other bad lines are the user's to mend."""
    first_write = line[:1] + line[1:10].partition("{")[0]
    if not line or not '{"time": "'.startswith(first_write):
        return False
    try:
        json.loads(line)
    except ValueError:
        return True
    return False
