"""Watson Assistant's dialog and actions skills."""

import re
from collections import Counter
from typing import Any

from pydantic import BaseModel

from study.data.dataset import Row, Splits
from study.data.readers.layouts.shapes import shaped
from study.data.readers.source import Source


class _Example(BaseModel):
    text: str
    mentions: Any = None


class _Intent(BaseModel):
    intent: str
    examples: list[_Example] = []


class _Action(BaseModel):
    action: str = ""
    title: str | None = None
    condition: Any = None

    def claim(self, intent: str) -> int:
        """How surely this is that intent's action. A copied action's intent keeps the original's prefix."""
        if self.condition == {"intent": intent}:
            return 3
        if "'intent': " in str(self.condition):
            return 2 * (f"'intent': {intent!r}" in str(self.condition))
        return int(bool(re.fullmatch(rf"{re.escape(self.action)}_intent_\d+", intent)))


class _Skill(BaseModel):
    intents: list[_Intent]
    counterexamples: list[_Example] = []
    actions: list[_Action] = []


def read(source: Source) -> Splits | None:
    content = source.json_object
    match content.get("workspace", content):
        case {"intents": [{"intent": _, "examples": [] | [{"text": _}, *_]}, *_]} as found:
            skill = shaped(_Skill, found)
        case {"intents": _} as found if found.keys() & {"dialog_nodes", "counterexamples", "actions"}:
            skill = shaped(_Skill, found)
        case _:
            return None
    names = _names(skill)
    source.notice(entities=any(example.mentions for intent in skill.intents for example in intent.examples))
    # The action "Fallback" hands over to a person. Only counterexamples are out of scope.
    source.intents.update(title for intent, title in names.items() if title != intent)
    rows = [Row(example.text, names[intent.intent]) for intent in skill.intents for example in intent.examples]
    return {"train": rows + [Row(example.text, None) for example in skill.counterexamples]}


def _names(skill: _Skill) -> dict[str, str]:
    """An actions skill calls its intents action_123_intent_456. Two actions may have one title."""
    titles = {}
    for intent in (each.intent for each in skill.intents):
        best = max(skill.actions, key=lambda action: action.claim(intent), default=_Action())
        titles[intent] = (best.claim(intent) and best.title) or intent
    uses = Counter(titles.values())
    return {intent: title if uses[title] == 1 else f"{title} ({intent})" for intent, title in titles.items()}
