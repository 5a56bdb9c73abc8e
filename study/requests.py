"""What `search`, `run`, `export`, `update` and `remove` can be asked. Each field is an option, and a keyword."""

import math
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from study.options import (
    CHOOSING,
    COMPUTE,
    ELSEWHERE,
    EXPERIMENTS,
    NARROWING,
    SEARCH,
    THRESHOLD,
    TRAINING_AGAIN,
    Added,
    Address,
    AllowImport,
    Counts,
    DataDir,
    Folder,
    LabelledFileOptions,
    ModelFolder,
    Name,
    Names,
    Option,
    Options,
    Ratios,
    Seeds,
    Threads,
    flag,
    several,
)
from study.text import quoted, warn
from study.tuning import HELD_OUT, TunedOn
from trainers.errors import BadInput

_SECONDS = {"s": 1, "m": 60, "h": 3600}
# A comma ends an item only after its value, as an intent's name may have one.
_LEAST_CONFIDENCE = re.compile(r"(?P<intent>[^,].*?)=(?P<value>[^,=]*)(?:,\s*|$)")


def _changes(given: Any) -> Any:
    """Read `--set`, which the command line gives as a list of KEY=VALUE, into a dictionary."""
    if not isinstance(given, list | tuple):
        return given
    from search_spaces.values import parse_value

    changes: dict[str, Any] = {}
    for assignment in given:
        key, equals, text = (part.strip() for part in str(assignment).partition("="))
        if not equals:
            raise BadInput(f"--set takes KEY=VALUE, as in encoder.epochs=3, and got '{assignment}'.")
        # A prompt ends as YAML's keys do, and its last space counts.
        as_typed = key == "encoder.prompt" and text != "null" and not text.startswith(("'", '"', "{"))
        value = str(assignment).partition("=")[2] if as_typed else parse_value(text)
        if changes.get(key, value) != value:
            warn(f"--set gives {key} more than once, and only the last value counts: {text}.")
        changes[key] = value
    return changes


def _sweeps(given: Any) -> Any:
    """Read `--sweep`, which the command line gives as a list of KEY=V1,V2, into a dictionary."""
    if not isinstance(given, list | tuple):
        return given
    from search_spaces.values import parse_value

    sweeps: dict[str, list[Any]] = {}
    for assignment in given:
        key, _, text = (part.strip() for part in str(assignment).partition("="))
        if not text:
            raise BadInput(f"--sweep takes KEY=V1,V2, as in encoder.epochs=1,2,4, and got '{assignment}'.")
        sweeps[key] = sweeps.get(key, []) + parse_value(f"[{text}]")
    return sweeps


def _least_confidences(given: Any) -> dict[str, float]:
    """Read `--least-confidence`: a dictionary, or one or more texts of the form INTENT=P,..."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = []
        for text in given if isinstance(given, list | tuple) else [given]:
            pairs += _intents_and_values(str(text))
    least_confidence: dict[str, float] = {}
    for name, value in pairs:
        intent = str(name)
        if intent in least_confidence:
            raise BadInput(f"--least-confidence names {quoted(intent)} twice. Give each intent one value.")
        try:
            least_confidence[intent] = float(value)
        except (TypeError, ValueError, OverflowError):
            least_confidence[intent] = math.nan
        if not 0 < least_confidence[intent] < 1:
            raise BadInput(
                f"--least-confidence gives {quoted(intent)} the value {quoted(str(value))}. "
                "Give a number above 0 and below 1, such as 0.9."
            )
    return least_confidence


def _intents_and_values(text: str) -> list[tuple[str, str]]:
    """Split a text of the form INTENT=P,... into its pairs."""
    pairs: list[tuple[str, str]] = []
    position = 0
    while position < len(text) or not pairs:
        match = _LEAST_CONFIDENCE.match(text, position)
        if not match:
            raise BadInput(f"--least-confidence takes INTENT=P, as in cancel_order=0.9, and got {quoted(text)}.")
        pairs.append((match["intent"].strip(), match["value"]))
        position = match.end()
    return pairs


def _duration(given: Any) -> Any:
    """Check `--time`, and return it as a text. Python may give a number of seconds."""
    text = f"{given:g}s" if isinstance(given, int | float) else str(given).replace(" ", "").lower()
    if not re.fullmatch(r"(\d+(\.\d+)?(s|m|min|h))+", text) or not seconds_in(text):
        raise BadInput(f"--time is '{given}'. Give a length with its unit, such as 90s, 10m or 1h30m.")
    return text


def seconds_in(duration: str) -> float:
    """Return the seconds in a length such as "1h30m"."""
    return sum(float(number) * _SECONDS[unit] for number, unit in re.findall(r"([\d.]+)([smh])", duration))


class Request(LabelledFileOptions):
    """These are the options that `search` and `run` share."""

    dataset: Annotated[Names, Option("Your file or folder, or banking, oos, stackoverflow or demo.", "NAME,...")] = ()
    known_ratio: Annotated[
        Ratios,
        Option(
            "The share of intents that the model learns. By default 1 for your file, 0.5 for demo, and else 0.25. "
            "Below 1, your file counts as a benchmark.",
            "R,...",
        ),
    ] = ()
    method: Annotated[
        Names, Option("msp, doc, openmax, deepunk, adb, da-adb, clab, knncl, elidecide, or LOSS+DETECTOR.", "NAME,...")
    ] = ()
    table: Annotated[
        str | None,
        Option(
            "A table of the papers: main, accuracy, ablation, contrastive, positives or labeled-ratio.",
            "NAME",
            EXPERIMENTS,
        ),
    ] = None
    seeds: Annotated[int, Option("Run seeds 0 to N−1.", "N", EXPERIMENTS)] = Field(10, ge=0)
    seed: Annotated[Seeds, Option("Run only these seeds.", "N,...", EXPERIMENTS)] = ()
    labeled_ratio: Annotated[Ratios, Option("Use only this share of the training rows.", "R,...", EXPERIMENTS)] = ()
    shots: Annotated[
        Counts, Option("Use only K training rows and K dev rows of each intent.", "K,...", EXPERIMENTS)
    ] = ()
    model: Annotated[
        Names, Option("The encoder: a Hugging Face name, or a folder. A search can choose among several.", "NAME,...")
    ] = ()
    set: Annotated[
        dict[str, Any],
        BeforeValidator(_changes),
        Option("Change a setting, as in encoder.epochs=3. Repeatable.", "KEY=VALUE", EXPERIMENTS, many=True),
    ] = Field({})
    out: Annotated[
        Folder | None, Option("Where results go: a folder, or s3://BUCKET/PATH. By default, under studies/.", "DIR")
    ] = None
    update: Annotated[
        bool,
        Option(
            "If your file has changed, move its old results aside. Without --out, this is automatic.",
            panel=TRAINING_AGAIN,
        ),
    ] = False
    track: Annotated[
        Literal["tensorboard", "mlflow"] | None,
        Option("Also log curves and scores to tensorboard or mlflow.", "NAME", EXPERIMENTS),
    ] = None
    add: Added = ()
    data_dir: DataDir = None
    allow_import: AllowImport = ()
    address: Address = None
    executor: Annotated[
        Literal["ray", "process"] | None,
        Option(
            "ray, or process to run one job at a time without Ray. By default, only small runs do without it.",
            "NAME",
            COMPUTE,
        ),
    ] = None
    cpus_per_trial: Annotated[int, Option("CPUs for a trial, or for each of its --ranks.", "N", COMPUTE)] = Field(
        1, ge=1
    )
    gpus_per_trial: Annotated[
        float | None,
        Option(
            "The share of a GPU for a trial, or 0 for none. By default, it depends on cores and memory.",
            "SHARE",
            COMPUTE,
        ),
    ] = Field(None, ge=0)
    ranks: Annotated[int, Option("Train each trial data-parallel in N processes, with ZeRO.", "N", COMPUTE)] = Field(
        1, ge=1
    )
    deepspeed: Annotated[Path | None, Option("JSON to add to DeepSpeed's configuration.", "FILE", COMPUTE)] = None
    concurrency: Annotated[int | None, Option("The most trials at a time.", "N", COMPUTE)] = Field(None, ge=1)
    wait: Annotated[float, Option("How long to wait until a cluster has room for a trial.", "SECONDS", COMPUTE)] = (
        Field(900, ge=0)
    )

    @model_validator(mode="after")
    def _names_its_seeds_once(self) -> Self:
        """Refuse `--seed` together with `--seeds`."""
        if self.seed and "seeds" in self.model_fields_set:
            raise BadInput("--seeds N runs seeds 0 to N−1, and --seed N that one alone. Leave one of them out.")
        return self

    @property
    def seeds_to_run(self) -> Sequence[int]:
        """Return the seeds that are asked for."""
        return self.seed or range(self.seeds)

    def command(self) -> str:
        """Return the command that asks for this, without the options that only say where things are or run."""
        from search_spaces.values import as_typed

        words = ["study", "search" if isinstance(self, SearchRequest) else "run"]
        places = {"out", "data_dir", "address", "executor", "track", "scores"}
        # What these default to depends on the rest of the command.
        given = self.model_dump(include=self.model_fields_set & {"space", "metric", "trials"})
        shown = given | self.model_dump(exclude_defaults=True, exclude=places)
        names = sorted(type(self).model_fields, key=LabelledFileOptions.model_fields.__contains__)
        for name in names:
            if name not in shown:
                continue
            value = shown[name]
            if name == "set":
                for key, setting in value.items():
                    words += ["--set", f"{key}={as_typed(setting)}"]
            elif name == "sweep":
                for key, values in value.items():
                    words += ["--sweep", f"{key}={as_typed(values)[1:-1]}"]
            elif value is True:
                words.append(flag(name))
            else:
                words += [flag(name), ",".join(map(str, value)) if isinstance(value, tuple) else str(value)]
        return shlex.join(words)


class SearchRequest(Request):
    """These are the options of `study search`."""

    space: Annotated[
        Name,
        Option(
            "The search space: auto, frozen, default, paper, best, or a YAML file. "
            "Your own file gets auto, and a benchmark gets default.",
            "NAME",
            show_default=False,
        ),
    ] = "default"
    trials: Annotated[
        int,
        Option(
            "The most trials. By default 2 for your own file, 12 in the paper space, and else 20, "
            "or as many as --time allows.",
            "N",
            show_default=False,
        ),
    ] = Field(20, ge=1)
    time: Annotated[
        Annotated[str, BeforeValidator(_duration)] | None,
        Option("Roughly how long the whole command may take, such as 30m.", "LENGTH"),
    ] = None
    tune_on: Annotated[
        tuple[TunedOn, ...],
        BeforeValidator(several),
        Field(min_length=1),
        Option(
            "What stands for unknown texts in tuning. held-out, the default, hides some known intents. "
            "open-dev takes the dev rows of the unknown ones.",
            "NAME,...",
            SEARCH,
        ),
    ] = (HELD_OUT,)
    sampler: Annotated[
        Name | None,
        Option(
            "What proposes trials: tpe, gp, random, grid, or MODULE:CLASS. "
            "By default it is the space's own, which is gp in paper and tpe in the others.",
            "NAME",
            SEARCH,
        ),
    ] = None
    pruner: Annotated[
        Name, Option("What stops poor trials early: race, asha, none, or MODULE:CLASS.", "NAME", SEARCH)
    ] = "race"
    search_seed: Annotated[
        Seeds, Field(min_length=1), Option("Search once with each of these seeds. By default, 0.", "N,...", SEARCH)
    ] = (0,)
    folds: Annotated[int, Option("Folds of cross-validation. Each hides a part of the known intents.", "N", SEARCH)] = (
        Field(3, ge=2)
    )
    open_share: Annotated[
        float | None,
        Option(
            "The share of texts that you expect to be out of scope. By default 1 − known ratio, or 0.3.",
            "SHARE",
            SEARCH,
        ),
    ] = Field(None, gt=0, lt=1)
    metric: Annotated[
        Literal["f1", "accuracy", "auroc"],
        Option(
            "The score to aim at: f1, accuracy or auroc. Your own file gets accuracy, and a benchmark gets f1.",
            "NAME",
            SEARCH,
            show_default=False,
        ),
    ] = "f1"
    per_seed: Annotated[bool, Option("Give each seed its own search, on its own known intents.", panel=SEARCH)] = False
    reuse: Annotated[
        bool, Option("Skip the search. Take the last winner, and tune only its detector again.", panel=TRAINING_AGAIN)
    ] = False
    jointly: Annotated[
        bool, Option("Find the same settings for all datasets and ratios, by their mean score.", panel=SEARCH)
    ] = False
    max_predict_ms: Annotated[
        float | None, Option("Accept only models that predict one text within this time.", "MS", SEARCH)
    ] = Field(None, gt=0)
    start_from: Annotated[Folder | None, Option("First try the best trials of this study.", "DIR", SEARCH)] = None


class RunRequest(Request):
    """These are the options of `study run`."""

    recipe: Annotated[Name, Option("The settings: default, paper, best, or a YAML file.", "NAME")] = "default"
    sweep: Annotated[
        dict[str, Annotated[list[Any], Field(min_length=1)]],
        BeforeValidator(_sweeps),
        Option("Run each of these values of a setting. Repeat it for a grid.", "KEY=A,B,...", EXPERIMENTS, many=True),
    ] = Field({})


class ThresholdOptions(Options):
    """These are the options that the threshold rules read."""

    max_false_reject: Annotated[
        float | None, Option("Set the threshold to turn away this share of in-scope texts.", "SHARE", THRESHOLD)
    ] = Field(None, gt=0, lt=1)
    min_precision: Annotated[
        float | None, Option("Set the threshold so that this share of the answers given is right.", "SHARE", THRESHOLD)
    ] = Field(None, gt=0, lt=1)
    calibrate: Annotated[
        Path | None,
        Option("Set the threshold and the confidence from these labelled live messages.", "FILE", THRESHOLD),
    ] = None
    traffic: Annotated[
        Path | None, Option("Correct the threshold from these unlabelled live messages.", "FILE", THRESHOLD)
    ] = None
    open_share: Annotated[
        float | None,
        Option("The share of live messages that is out of scope. By default, the search's.", "SHARE", THRESHOLD),
    ] = Field(None, gt=0, lt=1)
    least_confidence: Annotated[
        dict[str, float],
        BeforeValidator(_least_confidences),
        Option(
            "Name these intents only above a confidence, and else say unknown.", "INTENT=P,...", THRESHOLD, many=True
        ),
    ] = Field({})

    @model_validator(mode="after")
    def _sets_the_threshold_once(self) -> Self:
        """Refuse two options that would each set the threshold."""
        if self.max_false_reject and self.min_precision:
            raise BadInput("--max-false-reject and --min-precision each set the threshold. Give one of them.")
        if self.traffic and (self.calibrate or self.max_false_reject or self.min_precision):
            raise BadInput("--traffic sets the threshold by itself. Leave out the other options that do.")
        return self


class ExportRequest(LabelledFileOptions, ThresholdOptions):
    """These are the options of `study export`."""

    folder: Annotated[Folder, Option("The study's folder.", "DIR", positional=True)]
    to: Annotated[Path, Option("The folder to write the model to.", "MODEL")]
    seed: Annotated[int, Option("Its seed.", "N", CHOOSING)] = Field(0, ge=0)
    onnx: Annotated[
        Literal["fp32", "int8"] | None, Option("Write the encoders as ONNX, which runs without torch.", "fp32|int8")
    ] = None
    no_examples: Annotated[bool, Option("Store no training sentences in the model. It then can't --explain.")] = False
    model: Annotated[
        Name | None, Option("Where the study's encoder is now, if it has moved.", "NAME|DIR", ELSEWHERE)
    ] = None
    data_dir: DataDir = None
    dataset: Annotated[str | None, Option("Its dataset.", "NAME", CHOOSING)] = None
    known_ratio: Annotated[float | None, Option("Its known ratio.", "R", CHOOSING)] = None
    labeled_ratio: Annotated[float | None, Option("Its labelled ratio.", "R", CHOOSING)] = None
    shots: Annotated[int | None, Option("Its shots, or 0 for all rows.", "K", CHOOSING)] = None
    method: Annotated[str | None, Option("Its method.", "NAME", CHOOSING)] = None
    recipe: Annotated[str | None, Option("Its recipe, as the report names it.", "NAME", CHOOSING)] = None
    allow_import: AllowImport = ()


class UpdateRequest(LabelledFileOptions):
    """These are the options of `study update`."""

    model: ModelFolder
    file: Annotated[Path, Option("Texts to add or correct, and their intents.", "FILE", positional=True)]
    to: Annotated[Path, Option("The new model's folder. It may be MODEL.", "NEW")]
    own_sentences: Annotated[
        bool,
        Option("You wrote the texts, and no customer did. Learn them with their names and numbers, and store them."),
    ] = False
    threads: Threads = 1
    allow_import: AllowImport = ()


class RemoveRequest(Options):
    """These are the options of `study remove`."""

    folder: Annotated[Folder, Option("The study's folder.", "DIR", positional=True)]
    recipe: Annotated[str | None, Option("Remove the runs of these recipes. Give their whole names.", "NAME,...")] = (
        None
    )
    method: Annotated[Names, Option("Remove the runs of these methods.", "NAME,...")] = ()
    run: Annotated[Names, Option("Remove these runs, by run_id.", "ID,...")] = ()
    search: Annotated[str | None, Option("Remove the searches in this space, with their runs.", "SPACE")] = None
    dataset: Annotated[Names, Option("Only on these datasets.", "NAME,...", NARROWING)] = ()
    known_ratio: Annotated[Ratios, Option("Only at these known ratios.", "R,...", NARROWING)] = ()
    labeled_ratio: Annotated[Ratios, Option("Only at these labelled ratios.", "R,...", NARROWING)] = ()
    shots: Annotated[Counts, Option("Only with these shots.", "K,...", NARROWING)] = ()
    yes: Annotated[bool, Option("Don't ask before removing.")] = False
