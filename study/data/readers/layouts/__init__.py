"""Bot platforms' exports and research layouts. A reader gives None for a file or folder that is not its own."""

from collections.abc import Callable

from study.data.dataset import Splits
from study.data.readers.layouts import (
    alexa,
    autointent,
    azure,
    botpress,
    by_intent,
    clinc,
    dialogflow,
    dialogflow_cx,
    lex,
    lines,
    nlpjs,
    watson,
    wit,
)
from study.data.readers.layouts.lu import project as lu
from study.data.readers.layouts.rasa import project as rasa
from study.data.readers.source import Source

LAYOUTS: dict[str, Callable[[Source], Splits | None]] = {
    "Dialogflow CX agent": dialogflow_cx.read,
    "Lex V2 bot": lex.read,
    "Alexa interaction model": alexa.read,
    "Dialogflow ES agent": dialogflow.read,
    "seq.in and label files": lines.read,
    "Rasa training data": rasa.read,
    "Azure CLU project": azure.read_clu,
    "LUIS app": azure.read_luis,
    "Watson skill": watson.read,
    "NLP.js corpus": nlpjs.read,
    "Wit app": wit.read,
    "Botpress bot": botpress.read,
    ".lu sentences": lu.read,
    "AutoIntent dataset": autointent.read,
    "CLINC's JSON": clinc.read,
    "a list for each intent": by_intent.read,
}
