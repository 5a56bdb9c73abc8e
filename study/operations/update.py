"""`study update`: from an exported model and some rows to a new folder."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from cluster.versions import project_version
from study.calibration.finalize import finalize
from study.calibration.goal import Goal
from study.data.dataset import Row, texts_of
from study.data.readers.columns import Columns
from study.data.readers.limits import MOST_INTENTS
from study.data.readers.reading import read_added
from study.data.readers.spelling import label_key
from study.escaping import markdown
from study.model.corrections import MOST_CHARACTERS
from study.model.editing import Lessons, edited, lessons_from, with_words_for
from study.model.folder import installing
from study.model.folder.contents import description_of, files_of, load_model
from study.model.folder.description import Description, read_description
from study.model.folder.layout import CARD, DESCRIPTION, Files, located
from study.model.folder.upgrade import upgrade_warnings
from study.model.model import Model
from study.operations.provenance import recorded_command
from study.requests import UpdateRequest
from study.text import Remarks, count, first_few, quoted
from trainers.common.blas import limiting_blas
from trainers.errors import BadInput


def update_model(request: UpdateRequest) -> None:
    """Teach a model a file's rows, write it to a new folder, and log what the user should know of it."""
    installing.refuse_replacing(request.to)
    with installing.kept_still(request.model) as folder:
        old = read_description(folder)
        contents = read_added(request.file, Columns.of(request, old.intents))
        rows = _with_known_spellings(contents.rows, old.intents, request.keep_intent)
        before = load_model(folder, request.allow_import, "cpu", request.threads)
        model = with_words_for(before, rows, request.own_sentences)
        lessons = lessons_from(model, rows, request.own_sentences)
        if not lessons.rows:
            raise BadInput(" ".join(_not_learnt(lessons)))
        with _using_threads(request.threads):
            model = edited(model, lessons)
        remarks = _changes(before, model, lessons)
        model = finalize(model, Goal(), None, remarks)

        kept = {name: getattr(old, name) for name in ("architectures", "precision", "onnx", "run_id", "data_digest")}
        update = recorded_command([], ["study", "update", "MODEL", request.file.name], request)
        command = f"{old.command} && {update}" if old.command else update
        description = description_of(model, study_version=project_version(), command=command, **kept)
        files = files_of(model, description, {} if old.onnx else _encoder_weights(before), before.can_explain)
        copies = _other_files(folder, old, files)
    # The card gets only the remarks so far, as the later ones quote rows.
    copies[CARD] = copies.get(CARD, b"") + _card_section(remarks)
    remarks.warnings += contents.warnings
    remarks.warnings += _not_learnt(lessons)
    remarks.warnings += _only_remembered(model, lessons)
    remarks.warnings += upgrade_warnings(model.examples.rows + model.examples.marked)
    remarks.warnings += installing.install(request.to, description, {**copies, **files})
    remarks.log()


def _using_threads(count: int) -> AbstractContextManager[None]:
    """Limit the detector's fit to so many threads. On shared cores, more would spend their time waiting."""
    # Only a BLAS that is already loaded can be limited, and SciPy has its own. A light install has no SciPy.
    with suppress(ImportError):
        import scipy.linalg  # noqa: F401
    return limiting_blas(count)


def _encoder_weights(model: Model) -> dict[str, np.ndarray]:
    """Return the weights of a model that runs in torch."""
    from study.model.folder.torch_weights import arrays_of

    return arrays_of(cast(Any, model.featurizer))


def _other_files(folder: Path, old: Description, rewritten: Files) -> dict[str, bytes]:
    """Read the files of a model's folder that an update leaves as they are."""
    names = {CARD, *old.digests} - {*rewritten, DESCRIPTION}
    paths = [located(folder, name) for name in names if Path(name).name == name]
    return {path.name: path.read_bytes() for path in paths if path.is_file()}


def _card_section(remarks: Remarks) -> bytes:
    """Write the section that an update adds to the model's card."""
    paragraphs = ["## Updated", "The scores and intents above are from before this.", *map(markdown, remarks.lines())]
    return ("\n" + "\n\n".join(paragraphs) + "\n").encode()


def _with_known_spellings(rows: list[Row], intents: list[str], kept: tuple[str, ...]) -> list[Row]:
    """Respell labels as the model's intents, so that `Set alarm` is `set_alarm` and no new intent."""
    spellings = {label_key(name): name for name in intents}
    exact = {*intents, *kept}
    respelt: dict[str | None, str] = {}
    for label in dict.fromkeys(row.label for row in rows):
        if label and label not in exact:
            respelt[label] = spellings.setdefault(label_key(label), label)
    rows = [row._replace(label=respelt.get(row.label, row.label)) for row in rows]
    total = len({*intents, *(row.label for row in rows if row.label)})
    if total > MOST_INTENTS:
        raise BadInput(f"That would make {total:,} intents, and the limit is {MOST_INTENTS:,}. Check --label-column.")
    return rows


def _changes(before: Model, after: Model, lessons: Lessons) -> Remarks:
    """Say how many rows were learnt, and which intents came and went."""
    learnt = count(len(lessons.rows), "different row")
    remarks = Remarks([f"The model has learnt {learnt}. The encoder and the threshold stay."])
    new = [name for name in after.intents if name not in before.intents]
    if new:
        remarks.notes.append(f"New intents: {first_few(new, 20)}.")
    gone = [name for name in before.intents if name not in after.intents]
    if gone:
        remarks.warnings.append(f"Removed, as no row is left: {first_few(gone, 20)}.")
    return remarks


def _not_learnt(lessons: Lessons) -> Iterator[str]:
    """Warn of the rows that had nothing of their own once their identifiers were gone."""
    reasons = {
        "with nothing but numbers, addresses and words that the model does not know": lessons.emptied,
        "that only a number, an address or a rare word tells from a later row with another label": lessons.overruled,
    }
    for reason, rows in reasons.items():
        if rows:
            yield (
                f"Not learnt: {count(len(rows), 'row')} {reason}: {_quoted_few(rows)}. "
                "If they hold nothing of a customer's, give --own-sentences."
            )


def _only_remembered(model: Model, lessons: Lessons) -> Iterator[str]:
    """Warn of the rows that the detector still answers otherwise, so that no similar text gets their label."""
    answers = replace(model, corrections={}).predict(texts_of(lessons.given))
    missed = [row for row, answer in zip(lessons.given, answers, strict=True) if answer.intent != row.label]
    advice = "Add more sentences like them, or train again with --add."
    short = [row for row in missed if len(row.text) <= MOST_CHARACTERS]
    if short:
        yield f"For {count(len(short), 'row')}, only that very text gets its label: {_quoted_few(short)}. {advice}"
    long = [row for row in missed if len(row.text) > MOST_CHARACTERS]
    if long:
        yield f"Too long to remember, and still answered otherwise: {_quoted_few(long)}. {advice}"


def _quoted_few(rows: list[Row]) -> str:
    """Quote the first three rows."""
    return first_few([quoted(row.text, 40) for row in rows], 3)
