"""An exported model's README: what it is, and where each of its scores comes from."""

from dataclasses import dataclass
from pathlib import Path

from study.data.dataset import Dataset
from study.escaping import markdown
from study.reports.cells import PAPERS_SCORES, cross_validation_note, held_out_estimate
from study.reports.statistics import summarise
from study.store.reader import Record
from study.text import count, first_few

_WITH_EXAMPLES = (
    "`examples.json` holds the bot's own sentences, for `--explain`, so share this folder as you would share "
    "them. Of added and out-of-scope rows it has only the features."
)
_WITHOUT_EXAMPLES = "It holds no sentence: only their features, and the bot's own words in alphabetical order."


@dataclass(frozen=True)
class Choice:
    run: Record
    siblings: list[Record]
    """All seeds of the same recipe."""
    found: Record | None
    """If a search found the recipe, its row of `winners`, or else its best trial."""


def model_card(choice: Choice, dataset: Dataset, notes: list[str], with_examples: bool) -> str:
    run = choice.run
    intents = sorted(run["known_classes"])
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
        "The study judged each text as a whole. The model also judges a message's sentences and clauses.",
        *_test_scores(choice, dataset),
    ]
    if choice.found:
        if run["f1_unknown"] is not None:
            paragraphs.append("Go by the table. The estimate below is from the search that chose this recipe.")
        paragraphs.append(markdown(held_out_estimate(choice.found)))
    elif run["f1_unknown"] is None:
        paragraphs.append("No search ran, so nothing estimates how well it rejects. `study evaluate` can measure it.")
    if notes:
        paragraphs += [
            "## At export",
            "The scores above are from before any change named here.",
            *map(markdown, notes),
        ]
    return "\n\n".join([f"# Intent classifier for {markdown(dataset.name)}", *paragraphs]) + "\n"


def _test_scores(choice: Choice, dataset: Dataset) -> list[str]:
    run = choice.run
    if run["accuracy"] is None:
        return ["The data had too few rows to hold some out for scoring."]
    source = "cut from the training file" if "test" in dataset.made else "of the given test file"
    lines = [f"| in percent | this seed | {count(len(choice.siblings), 'seed')} |", "|---|--:|--:|"]
    for name, title in PAPERS_SCORES.items():
        if run[name] is not None:
            lines.append(f"| {title} | {run[name]:.2f} | {summarise([other[name] for other in choice.siblings])} |")
    if run["cross_validated"]:
        return [f"{cross_validation_note(run)} The model itself has learnt from all rows.", "\n".join(lines)]
    caveat = " None of them is out of scope, so these scores say nothing of rejection." * (run["f1_unknown"] is None)
    return [
        f"Measured by the study on {count(len(dataset.test), 'row')} {source}. "
        f"The encoder did not train on them, and they chose nothing.{caveat}",
        "\n".join(lines),
    ]
