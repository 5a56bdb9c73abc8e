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
        """Rate from 0 to 3 how surely this is that intent's action. A copied action's intent keeps the old prefix."""
        if self.condition == {"intent": intent}:
            return 3
        if "'intent': " in str(self.condition):
            return 2 if f"'intent': {intent!r}" in str(self.condition) else 0
        return 1 if re.fullmatch(rf"{re.escape(self.action)}_intent_\d+", intent) else 0


class _Skill(BaseModel):
    intents: list[_Intent]
    counterexamples: list[_Example] = []
    actions: list[_Action] = []


def read(source: Source) -> Splits | None:
    """Return the rows of a Watson skill, with its counterexamples as out of scope, or None if it is not one."""
    content = source.json_object
    match content.get("workspace", content):
        case {"intents": [{"intent": _, "examples": [] | [{"text": _}, *_]}, *_]} as workspace:
            skill = shaped(_Skill, workspace)
        case {"intents": _} as workspace if workspace.keys() & {"dialog_nodes", "counterexamples", "actions"}:
            skill = shaped(_Skill, workspace)
        case _:
            return None
    names = _names(skill)
    source.notice(entities=any(example.mentions for intent in skill.intents for example in intent.examples))
    # The action "Fallback" hands over to a person. Only counterexamples are out of scope.
    source.intents.update(title for intent, title in names.items() if title != intent)
    rows = [Row(example.text, names[intent.intent]) for intent in skill.intents for example in intent.examples]
    return {"train": rows + [Row(example.text, None) for example in skill.counterexamples]}


def _names(skill: _Skill) -> dict[str, str]:
    """Map each intent to its label: its action's title if it has one, as in place of action_123_intent_456.

    Where two actions have one title, the intent's name is added.
    """
    titles = {}
    for intent in (entry.intent for entry in skill.intents):
        best = max(skill.actions, key=lambda action: action.claim(intent), default=_Action())
        titles[intent] = best.title if best.claim(intent) and best.title else intent
    uses = Counter(titles.values())
    return {intent: title if uses[title] == 1 else f"{title} ({intent})" for intent, title in titles.items()}
