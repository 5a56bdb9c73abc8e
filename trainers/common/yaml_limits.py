"""Refusing YAML that is small as a file and huge as values, before it is loaded."""

import yaml

from trainers.errors import BadInput

_MOST_DEPTH = 50
_MOST_REPEATED = 1_000_000


def refuse_endless_yaml(content: str | bytes) -> None:
    """Sizes count values and characters."""
    of_anchor: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    size = repeated = 0
    for event in yaml.parse(content, yaml.CBaseLoader):
        if isinstance(event, yaml.AliasEvent):
            # An alias inside its own anchor has no end.
            added = of_anchor.get(event.anchor, 0) or _MOST_REPEATED * any(event.anchor == name for name, _ in opened)
            size, repeated = size + added, repeated + added
        elif isinstance(event, yaml.ScalarEvent):
            of_anchor[event.anchor] = 1 + len(event.value)
            size += 1 + len(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            of_anchor.pop(event.anchor, None)
            opened.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            of_anchor[anchor] = size - before
        if repeated >= _MOST_REPEATED:
            raise BadInput("Its aliases (*name) repeat over a million characters. Write out the values that you need.")
        if len(opened) > _MOST_DEPTH:
            raise BadInput(f"It is nested over {_MOST_DEPTH} levels deep. Check its brackets and indentation.")
