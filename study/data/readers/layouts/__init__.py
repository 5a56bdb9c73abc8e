"""Bot platforms' exports and research layouts. A reader gives None for a file or folder that is not its own."""

from collections.abc import Callable

from study.data.dataset import Splits
from study.data.readers.layouts import azure, by_intent, clinc, dialogflow, lines, rasa, watson
from study.data.readers.source import Source

LAYOUTS: dict[str, Callable[[Source], Splits | None]] = {
    "Dialogflow ES agent": dialogflow.read,
    "seq.in and label files": lines.read,
    "Rasa training data": rasa.read,
    "Azure CLU project": azure.read_clu,
    "LUIS app": azure.read_luis,
    "Watson skill": watson.read,
    "CLINC's JSON": clinc.read,
    "a list for each intent": by_intent.read,
}
