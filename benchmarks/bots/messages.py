"""What judging a message's parts gains and costs.

    python -m benchmarks.bots.messages BOT[=MODEL]...

BOT is a folder with `train.csv` and `test.csv`, or DATASET:SEED for a practice bot. MODEL is its exported model.
Without one, a frozen MiniLM is fitted, which is the multilingual one for the Spanish and the Chinese bot.
The e-mails and the pairs are made of messages that are answered rightly alone.
"""

import random
import sys
import tempfile
from pathlib import Path
from statistics import mean

import numpy as np

import study
from benchmarks.bots.practice import named_bot
from benchmarks.models import MINILM
from study.data.dataset import Row, texts_of
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows
from study.model.messages.answering import parts_of
from study.model.model import Model

_PAIRS, _MAILS = 100, 40
_MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_NOT_IN_ENGLISH = ("nlpjs-es", "xsid-zh")
_FILLER = """
I am writing on behalf of my father, who is eighty and does not use computers
It has been a hectic week here
A colleague told me that you usually answer quickly
I tried your website first, but got lost in the menus
We moved house in the spring and things are still in boxes
This is not terribly urgent
My partner thinks I worry too much
I came across you through an article in a magazine
Normally I would just pop in, but I have hurt my ankle
The children are finally back at university
I should have got in touch sooner
Our dog had puppies last month, so you can imagine the chaos
I am not very good with this sort of thing
Everyone here speaks highly of you
It took me ages to find the right address
I teach history at a secondary school
Apologies if somebody has already asked
We had guests staying over the weekend
I appreciate that you must get a lot of messages
My previous note seems to have gone astray
""".strip().splitlines()


def in_a_mail(text: str, draw: random.Random) -> str:
    sentences = draw.sample(_FILLER, 3)
    sentences.insert(draw.randrange(4), text.rstrip("."))
    return f"Hi team,\n\n{'. '.join(sentences)}.\n\nBest wishes,\nAda Example\n+44 20 7946 0000"


def as_wholes(model: Model, texts: list[str]) -> list[str | None]:
    """Give the answers of a model that does not cut a message."""
    answers = [each.intent for each in model.predict(texts)]
    places = [place for place, text in enumerate(texts) if parts_of(text).parts]
    verdict = model.boundary.judge(model.features(texts[place] for place in places))
    for place, score, nearest in zip(places, verdict.score, verdict.nearest, strict=True):
        answers[place] = model.intents[nearest] if score <= 0 else None
    return answers


def measured(model: Model, rows: list[Row]) -> dict[str, float]:
    """Count the answers that parts fix and break, and give the other figures in percent."""
    draw, texts = random.Random(0), texts_of(rows)
    truths = [row.label if row.label in model.intents else None for row in rows]
    before = np.array([intent == truth for intent, truth in zip(as_wholes(model, texts), truths, strict=True)])
    after = np.array([each.intent == truth for each, truth in zip(model.predict(texts), truths, strict=True)])
    right = [Row(text, truth) for text, truth, is_right in zip(texts, truths, before, strict=True) if is_right]
    requests = [row for row in right if row.label and row.label not in model.aside_intents]
    unknown = [row for row in right if not row.label]
    pairs = [pair for _ in range(_PAIRS) if (pair := draw.sample(requests, 2))[0].label != pair[1].label]
    joined = model.predict(f"{a.text.rstrip('.?!')}{draw.choice([' and', '.'])} {b.text}" for a, b in pairs)
    shares = {
        "accuracy of the whole": before.mean(),
        "with parts": after.mean(),
        "both of two requests": mean(
            {a.label, b.label} <= {*answer.requests} for (a, b), answer in zip(pairs, joined, strict=True)
        ),
    }
    for name, own in (("a request in an e-mail", requests), ("an unknown one rejected there", unknown)):
        sample = draw.sample(own, min(_MAILS, len(own)))
        answers = model.predict(in_a_mail(row.text, draw) for row in sample)
        shares[name] = mean(answer.intent == row.label for answer, row in zip(answers, sample, strict=True))
    counts = {"fixed": int(np.sum(after & ~before)), "broken": int(np.sum(before & ~after))}
    return counts | {name: 100 * float(share) for name, share in shares.items()}


def model_and_rows(given: str) -> tuple[Model, list[Row]]:
    with tempfile.TemporaryDirectory() as scratch:
        name, _, exported = given.partition("=")
        bot = Path(name) if Path(name).is_dir() else named_bot(name, Path(scratch))
        train, test = (read_rows(bot / f"{split}.csv", Columns()) for split in ("train", "test"))
    if exported:
        return study.load(exported), test
    encoder = _MULTILINGUAL if bot.name.startswith(_NOT_IN_ENGLISH) else MINILM
    return study.OpenIntentClassifier(encoder).fit(texts_of(train), [row.label for row in train]).model_, test


def _line(name: str, found: dict[str, float]) -> str:
    return f"{name}: " + ", ".join(f"{key} {round(value, 1):g}" for key, value in found.items())


def main(*bots: str) -> None:
    found = []
    for given in bots:
        found.append(measured(*model_and_rows(given)))
        print(_line(Path(given.partition("=")[0]).name, found[-1]), flush=True)
    totals = {key: (sum if key in ("fixed", "broken") else mean)(each[key] for each in found) for key in found[0]}
    print(_line("all", totals))


if __name__ == "__main__":
    main(*sys.argv[1:])
