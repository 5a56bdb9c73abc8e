"""An exported model's README: what it is, and where each of its scores comes from."""

from dataclasses import dataclass
from pathlib import Path

from study.data.cutting import copy_key
from study.data.dataset import Row, texts_of
from study.data.privacy import are_among, redactor_of
from study.data.protocols import Protocol
from study.escaping import markdown
from study.model.folder.description import Description
from study.reports.expectation import expectation, has_expectation
from study.reports.notes import cross_validation_note, held_out_estimate
from study.reports.statistics import summarise
from study.store.reader import Record
from study.tables import PAPERS_SCORES
from study.text import Remarks, count, first_few

_WITH_EXAMPLES = (
    "`examples.json` holds the bot's own sentences, for `--explain`, so share this folder as you would share "
    "them. Of added and out-of-scope rows it has only features and digests, without numbers, addresses and rare words."
)
_WITHOUT_EXAMPLES = (
    "It holds no sentence: only their features and digests, and the bot's own words in alphabetical order."
)
_NOT_SCORED = (
    "The study scored a model that had learnt customers' identifiers, and this one has not. "
    "`study evaluate` can measure it."
)


@dataclass(frozen=True)
class Choice:
    """This is the run that is exported, with what the card says of it."""

    run: Record
    siblings: list[Record]
    """These are the runs of all seeds of the same recipe."""
    winner: Record | None
    """If a search found the recipe, this is its row of `winners`, or else its best trial."""


def model_card(
    choice: Choice, protocol: Protocol, description: Description, remarks: Remarks, with_examples: bool, is_scored: bool
) -> str:
    """Write the card. `is_scored` says whether the study's scores are of the sentences that the model has learnt."""
    run = choice.run
    intents = sorted(protocol.split.intents)
    paragraphs = [
        markdown(
            f"It names one of {count(len(intents), 'intent')}, or says that a text is of none. "
            f"It is seed {run['seed']} of the method {run['method']} with the recipe {run['recipe']}, "
            f"on the encoder {Path(run['model']).name}, whose licence applies to these weights."
        ),
        '    study predict THIS_FOLDER "a sentence"',
        _WITH_EXAMPLES if with_examples else _WITHOUT_EXAMPLES,
        markdown(f"Intents: {first_few(intents, 200)}."),
        "## Scores",
        *(_scores(choice, protocol) if is_scored else [_NOT_SCORED]),
    ]
    paragraphs += [
        "## Origin",
        markdown(f"study {description.study_version} made it from rows with the digest {description.data_digest}:"),
        markdown(description.command),
    ]
    if remarks.lines():
        paragraphs += [
            "## At export",
            "The scores above are from before any change named here.",
            *map(markdown, remarks.lines()),
        ]
    return "\n\n".join([f"# Intent classifier for {markdown(protocol.dataset.name)}", *paragraphs]) + "\n"


def _scores(choice: Choice, protocol: Protocol) -> list[str]:
    """Return the paragraphs on the study's scores, and on the search's estimate."""
    if protocol.is_cross_validated and choice.winner and has_expectation(choice.winner):
        return [
            markdown(" ".join(expectation(choice.winner))),
            "`study evaluate` measures it on labelled live messages.",
        ]
    paragraphs = [
        "The study judged each text as a whole. The model also judges a message's sentences and clauses.",
        *_test_scores(choice, protocol),
    ]
    has_unknowns = choice.run["f1_unknown"] is not None
    if choice.winner:
        if has_unknowns:
            paragraphs.append("Go by the table. The estimate below is from the search that chose this recipe.")
        paragraphs.append(markdown(held_out_estimate(choice.winner)))
    elif not has_unknowns:
        paragraphs.append("No search ran, so nothing estimates how well it rejects. `study evaluate` can measure it.")
    return paragraphs


def _test_scores(choice: Choice, protocol: Protocol) -> list[str]:
    """Return the table of the run's scores, after a paragraph that says which rows they come from."""
    run = choice.run
    dataset = protocol.dataset
    if run["accuracy"] is None:
        return ["The data had too few rows to hold some out for scoring."]
    source = "cut from the training file" if "test" in dataset.made else "of the given test file"
    # A cross-validated seed is one fold, and not this model.
    own = "one fold" if run["cross_validated"] else "this seed"
    lines = [f"| in percent | {own} | {count(len(choice.siblings), 'seed')} |", "|---|--:|--:|"]
    for name, title in PAPERS_SCORES.items():
        if run[name] is not None:
            lines.append(f"| {title} | {run[name]:.2f} | {summarise([other[name] for other in choice.siblings])} |")
    if run["cross_validated"]:
        return [f"{cross_validation_note(run)} The model itself has learnt from all rows.", "\n".join(lines)]
    caveat = ""
    if run["f1_unknown"] is None:
        caveat = " None of them is out of scope, so these scores say nothing of rejection."
    return [
        f"Measured by the study on {count(len(dataset.test), 'row')} {source}. {_independence(protocol)}{caveat}",
        "\n".join(lines),
    ]


def _independence(protocol: Protocol) -> str:
    """Say whether the test rows were new to the model that was scored."""
    split = protocol.split
    texts = texts_of(protocol.dataset.test)
    seen: list[Row] = [*split.train, *split.dev, *split.marked]
    keys = {copy_key(row.text) for row in seen}
    among_customers = are_among(texts, seen, redactor_of(protocol.dataset).vocabulary)
    copies = sum(is_among or copy_key(text) in keys for text, is_among in zip(texts, among_customers, strict=True))
    if copies:
        return f"The model had learnt from the text of {copies:,} of them, so these scores are too high."
    return "The encoder did not train on them, and they chose nothing."
