"""Answers as Rasa 3 expects them of an NLU server."""

import json
import re
from collections import defaultdict
from typing import Any

from study.model.prediction import Prediction

_BUTTON = re.compile(
    r"/(?P<name>[^\s{@]++)\s*+(?:@(?P<confidence>\d++\.?\d*+|\.\d++))?\s*+(?:(?P<slots>\{.*\})[^}]*+)?", re.DOTALL
)


def pressed(text: str) -> dict[str, Any] | None:
    """For a button's `/intent@0.9{"slot": "value"}`. With an NLU server, Rasa leaves those to it."""
    if not (button := _BUTTON.fullmatch(text.strip())):
        return None
    try:
        slots = json.loads(button["slots"] or "{}")
        json.dumps(slots, allow_nan=False)
    except (ValueError, RecursionError):
        # As in Rasa, the intent still counts.
        slots = {}
    start, end = button.span("slots")
    entities = [
        {"entity": name, "value": value, "start": start, "end": end}
        for name, values in slots.items()
        for value in (values if isinstance(values, list) else [values])
    ]
    return _parsed(text, [(button["name"], min(float(button["confidence"] or 1), 1.0))], entities)


def predicted(prediction: Prediction, out_of_scope_intent: str | None) -> dict[str, Any]:
    ranking = [(each.intent, each.confidence) for each in prediction.candidates]
    if prediction.intent is None:
        name = (prediction.like_out_of_scope and out_of_scope_intent) or "nlu_fallback"
        ranking.insert(0, (name, 1 - prediction.confidence))
    return _parsed(prediction.text, ranking, [])


def _parsed(text: str, ranking: list[tuple[str, float]], entities: list[dict[str, Any]]) -> dict[str, Any]:
    """`faq/prices` is the intent `faq`, with a response of its own."""
    chances: dict[str, float] = defaultdict(float)
    responses = defaultdict(list)
    for name, confidence in ranking:
        intent, slash, _ = name.partition("/")
        chances[intent or name] += confidence
        if intent and slash:
            responses[intent].append({"intent_response_key": name, "confidence": confidence})
    intents = [{"name": name, "confidence": min(chance, 1.0)} for name, chance in chances.items()]
    answer = {"text": text, "intent": intents[0], "entities": entities, "intent_ranking": intents}
    selected = {
        intent: {"response": own[0] | {"utter_action": f"utter_{own[0]['intent_response_key']}"}, "ranking": own}
        for intent, own in responses.items()
    }
    return answer | ({"response_selector": {"all_retrieval_intents": list(selected), **selected}} if selected else {})
