"""Watson Assistant's dialog and actions skills."""

from collections import Counter
from typing import Any

from pydantic import BaseModel

from study.data.dataset import Row, Splits
from study.data.readers.layouts.shapes import shaped
from study.data.readers.source import Source


class _Example(BaseModel):
    text: str


class _Intent(BaseModel):
    intent: str
    examples: list[_Example] = []


class _Action(BaseModel):
    action: str = ""
    title: str | None = None
    condition: Any = None

    def starts_with(self, intent: str) -> bool:
        return intent.startswith(f"{self.action}_intent_") or f"'intent': {intent!r}" in str(self.condition)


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
    rows = [Row(example.text, names[intent.intent]) for intent in skill.intents for example in intent.examples]
    return {"train": rows + [Row(example.text, None) for example in skill.counterexamples]}


def _names(skill: _Skill) -> dict[str, str]:
    """An actions skill calls its intents action_123_intent_456. Two actions may have one title."""
    titles = {
        each.intent: next((a.title for a in skill.actions if a.title and a.starts_with(each.intent)), each.intent)
        for each in skill.intents
    }
    uses = Counter(titles.values())
    return {intent: title if uses[title] == 1 else f"{title} ({intent})" for intent, title in titles.items()}
