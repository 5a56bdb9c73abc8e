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
    """Return Rasa's answer for a button's text, such as `/intent@0.9{"slot": "value"}`, or None for any other text.

    With an NLU server, Rasa leaves buttons to it.
    """
    button = _BUTTON.fullmatch(text.strip())
    if not button:
        return None
    try:
        slots = json.loads(button["slots"] or "{}")
        json.dumps(slots, allow_nan=False)
    except (ValueError, RecursionError):
        # As in Rasa, the intent still counts.
        slots = {}
    start, end = button.span("slots")
    entities = []
    for name, given in slots.items():
        values = given if isinstance(given, list) else [given]
        entities += [{"entity": name, "value": value, "start": start, "end": end} for value in values]
    confidence = min(float(button["confidence"] or 1), 1.0)
    return _parsed(text, [(button["name"], confidence)], entities)


def predicted(prediction: Prediction, out_of_scope_intent: str | None) -> dict[str, Any]:
    """Return Rasa's answer for a prediction. A rejected text gets the bot's out-of-scope intent, or `nlu_fallback`."""
    ranking = [(candidate.intent, candidate.confidence) for candidate in prediction.candidates]
    if prediction.intent is None:
        name = out_of_scope_intent if prediction.like_out_of_scope and out_of_scope_intent else "nlu_fallback"
        ranking.insert(0, (name, 1 - prediction.confidence))
    return _parsed(prediction.text, ranking, [])


def _parsed(text: str, ranking: list[tuple[str, float]], entities: list[dict[str, Any]]) -> dict[str, Any]:
    """Build Rasa's answer from ranked intents. The name `faq/prices` is the intent `faq`, with its own response."""
    chances: dict[str, float] = defaultdict(float)
    responses = defaultdict(list)
    for name, confidence in ranking:
        intent, slash, _ = name.partition("/")
        chances[intent or name] += confidence
        if intent and slash:
            responses[intent].append({"intent_response_key": name, "confidence": confidence})
    intents = [{"name": name, "confidence": min(chance, 1.0)} for name, chance in chances.items()]
    answer: dict[str, Any] = {"text": text, "intent": intents[0], "entities": entities, "intent_ranking": intents}
    selected = {}
    for intent, ranked in responses.items():
        best = ranked[0]
        response = best | {"utter_action": f"utter_{best['intent_response_key']}"}
        selected[intent] = {"response": response, "ranking": ranked}
    if selected:
        answer["response_selector"] = {"all_retrieval_intents": list(selected), **selected}
    return answer
