"""What judging a message's clauses gains and costs.

    python -m benchmarks.bots.messages BOT=MODEL...

BOT is a folder with `test.csv`, and MODEL its exported model. For a practice bot, give DATASET:SEED alone, and
a MiniLM is fitted to it: frozen, or for an odd seed trained.
The e-mails and the pairs are made of messages that are answered rightly alone.
"""

import random
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import mean

import study
from benchmarks.bots.practice import named_bot
from benchmarks.models import MINILM
from study.data.dataset import Row, texts_of
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows
from study.model.model import Model

_PAIRS, _MAILS = 100, 40
# None of them is among the sentences that a model sets its doubt by.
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


def measured(model: Model, rows: list[Row]) -> dict[str, float]:
    """In percent."""
    draw, truths = random.Random(0), [row.label if row.label in model.intents else None for row in rows]
    before, after = (each.predict(texts_of(rows)) for each in (replace(model, whole_messages=False), model))
    right = [each for each, truth in zip(before, truths, strict=True) if each.intent == truth]
    requests = [each for each in right if each.intent and each.intent not in model.aside_intents]
    unknown = [each for each in right if not each.intent]
    pairs = [pair for _ in range(_PAIRS) if (pair := draw.sample(requests, 2))[0].intent != pair[1].intent]
    joined = model.predict(f"{a.text.rstrip('.?!')}{draw.choice([' and', '.'])} {b.text}" for a, b in pairs)
    found = {
        "accuracy of the whole": mean(each.intent == truth for each, truth in zip(before, truths, strict=True)),
        "with clauses": mean(each.intent == truth for each, truth in zip(after, truths, strict=True)),
        "both of two requests": mean(
            {a.intent, b.intent} <= {*p.requests} for (a, b), p in zip(pairs, joined, strict=True)
        ),
    }
    for name, own in (("a request in an e-mail", requests), ("an unknown one rejected there", unknown)):
        sample = draw.sample(own, min(_MAILS, len(own)))
        answers = model.predict(in_a_mail(each.text, draw) for each in sample)
        found[name] = mean(answer.intent == each.intent for answer, each in zip(answers, sample, strict=True))
    return {name: 100 * share for name, share in found.items()}


def model_and_rows(given: str) -> tuple[Model, list[Row]]:
    with tempfile.TemporaryDirectory() as scratch:
        name, _, exported = given.partition("=")
        bot = Path(name) if exported else named_bot(name, Path(scratch), 500)
        train, test = (read_rows(bot / f"{split}.csv", Columns()) for split in ("train", "test"))
    if exported:
        return study.load(exported), test
    recipe = "default" if name[-1] in "13579" else None
    return study.OpenIntentClassifier(MINILM, recipe=recipe).fit(
        texts_of(train), [row.label for row in train]
    ).model_, test


def _line(name: str, found: dict[str, float]) -> str:
    return f"{name}: " + ", ".join(f"{key} {value:.1f}" for key, value in found.items())


def main(*bots: str) -> None:
    found = []
    for given in bots:
        found.append(measured(*model_and_rows(given)))
        print(_line(Path(given.partition("=")[0]).name, found[-1]), flush=True)
    print(_line("mean", {key: mean(each[key] for each in found) for key in found[0]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
