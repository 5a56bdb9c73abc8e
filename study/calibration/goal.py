"""What the user wants of a model's threshold, and the messages that they gave for it."""

from dataclasses import dataclass, field

from study.data.dataset import Row
from study.data.privacy import Redactor
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows, read_texts
from study.data.readers.row_checks import refuse_misspelt_intents
from study.requests import ThresholdOptions
from study.text import Remarks, count
from trainers.errors import BadInput


@dataclass(frozen=True)
class GivenMessages:
    """These are the messages of the file for `--calibrate` or for `--traffic`."""

    file_name: str
    redactor: Redactor
    labelled: list[Row]
    """These are without their identifiers, as even a threshold ships."""
    unlabelled: list[str]
    """These are as they were written. They must pass through `redactor` before they reach a model."""


@dataclass(frozen=True)
class Goal:
    """This is all that the threshold rules know of the user's wishes. By default the threshold stays."""

    options: ThresholdOptions = field(default_factory=ThresholdOptions)
    messages: GivenMessages | None = None
    open_share: float = 0.3
    """This is the share of live messages that is expected to be out of scope."""
    share_is_given: bool = False
    """If it is not, live messages say what the share is."""
    threshold_is_given: bool = False
    """If true, the user's recipe has set the threshold, and added live messages leave it there."""
    lacks_threshold: bool = False
    """If true, neither a study nor a recipe has set a threshold."""
    repeats: int = 1
    """This says how often each intent is hidden in the folds."""


def read_given_messages(
    options: ThresholdOptions, columns: Columns, intents: list[str], redactor: Redactor, remarks: Remarks
) -> GivenMessages | None:
    """Read the file for `--calibrate` or `--traffic`, if there is one. Warn of messages that are all identifiers."""
    if options.calibrate:
        rows = read_rows(options.calibrate, columns, "dev")
        refuse_misspelt_intents(options.calibrate, rows, intents)
        # Nothing is learnt from these, and without their rare words they would miss the rate that the user asks for.
        labelled = list(filter(None, (redactor(row, lightly=True) for row in rows)))
        _report_emptied(options.calibrate.name, len(rows), len(labelled), remarks)
        return GivenMessages(options.calibrate.name, redactor, labelled, [])
    if options.traffic:
        texts = [text for text in read_texts(options.traffic, columns) if text.strip()]
        unlabelled = [text for text in texts if redactor(Row(text, None))]
        _report_emptied(options.traffic.name, len(texts), len(unlabelled), remarks)
        return GivenMessages(options.traffic.name, redactor, [], unlabelled)
    return None


def _report_emptied(file_name: str, read: int, kept: int, remarks: Remarks) -> None:
    """Warn that some of a file's messages are nothing but identifiers, or refuse the file if all are."""
    if read and not kept:
        raise BadInput(f"{file_name} has nothing but numbers, addresses and words that the bot lacks. Check the file.")
    if kept < read:
        remarks.warnings.append(
            f"Left out: {count(read - kept, 'message')} of {file_name} "
            "with nothing but numbers, addresses and rare words."
        )
