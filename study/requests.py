"""What `search`, `run`, `export`, `update` and `remove` can be asked. Each field is an option, and a keyword."""

import math
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from study.options import (
    COMPUTE,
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
_CHOOSING = "If the study has several models"
_THRESHOLD = "When to say unknown"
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

    dataset: Annotated[Names, Option("banking, oos, stackoverflow, demo, a file or a folder.", "NAME|PATH,...")] = ()
    known_ratio: Annotated[
        Ratios, Option("The share of intents that are known. Usually 0.25; 1 for your data; 0.5 for demo.", "R,...")
    ] = ()
    method: Annotated[Names, Option("msp, doc, openmax, deepunk, adb, da-adb, clab, or LOSS+DETECTOR.", "M,...")] = ()
    table: Annotated[
        str | None,
        Option("A table of the papers: main, accuracy, ablation, contrastive, positives or labeled-ratio.", "NAME"),
    ] = None
    seeds: Annotated[int, Option("Run seeds 0 to N−1.", "N")] = Field(10, ge=0)
    seed: Annotated[Seeds, Option("Run these seeds alone.", "N,...")] = ()
    labeled_ratio: Annotated[Ratios, Option("The share of training rows that are used.", "R,...")] = ()
    shots: Annotated[Counts, Option("Use only so many training rows, and dev rows, of each intent.", "K,...")] = ()
    model: Annotated[
        Names, Option("An encoder, by Hugging Face name or folder. A search takes several.", "ID,...")
    ] = ()
    set: Annotated[
        dict[str, Any],
        BeforeValidator(_changes),
        Option("Change a setting, as in encoder.epochs=3. Repeatable.", "KEY=VALUE", many=True),
    ] = Field({})
    out: Annotated[
        Folder | None, Option("The study's folder, or s3://BUCKET/PATH. By default, under studies/.", "DIR")
    ] = None
    update: Annotated[
        bool, Option("If your file has changed, move its study aside and start anew. Automatic without --out.")
    ] = False
    track: Annotated[
        Literal["tensorboard", "mlflow"] | None, Option("Also log curves and scores there.", "tensorboard|mlflow")
    ] = None
    add: Added = ()
    data_dir: DataDir = None
    allow_import: AllowImport = ()
    address: Address = None
    executor: Annotated[
        Literal["ray", "process"] | None,
        Option(
            "`process` works without Ray, one job at a time. By default only small runs do.", "ray|process", COMPUTE
        ),
    ] = None
    cpus_per_trial: Annotated[int, Option("CPUs for a trial, or for each of its ranks.", "N", COMPUTE)] = Field(1, ge=1)
    gpus_per_trial: Annotated[
        float | None, Option("A GPU's share, or 0. By default, what cores and memory allow.", "G", COMPUTE)
    ] = Field(None, ge=0)
    ranks: Annotated[int, Option("Train each trial data-parallel on N ranks, with ZeRO.", "N", COMPUTE)] = Field(
        1, ge=1
    )
    deepspeed: Annotated[Path | None, Option("JSON to add to DeepSpeed's configuration.", "FILE", COMPUTE)] = None
    concurrency: Annotated[int | None, Option("The most trials at a time.", "N", COMPUTE)] = Field(None, ge=1)
    wait: Annotated[float, Option("How long to wait for a joined cluster to fit one trial.", "SECONDS", COMPUTE)] = (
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
            "auto, frozen, default, paper, best, or a YAML file. Left out: auto for a bot's file, else default.",
            "NAME|FILE",
            show_default=False,
        ),
    ] = "default"
    trials: Annotated[
        int,
        Option(
            "The most trials. Left out: 2 for a bot, 12 for paper, else 20, or as --time allows.",
            "N",
            show_default=False,
        ),
    ] = Field(20, ge=1)
    time: Annotated[
        Annotated[str, BeforeValidator(_duration)] | None,
        Option("End about then, final runs included, as in 30m.", "LENGTH"),
    ] = None
    tune_on: Annotated[
        tuple[TunedOn, ...],
        BeforeValidator(several),
        Field(min_length=1),
        Option(
            "Set boundaries on hidden known intents, or on the dev rows of unknown ones. Left out: held-out.",
            "held-out|open-dev,...",
        ),
    ] = (HELD_OUT,)
    sampler: Annotated[Name, Option("What proposes trials: tpe, gp, random, grid, or MODULE:CLASS.", "NAME")] = "tpe"
    pruner: Annotated[Name, Option("What stops poor trials early: race, asha, none, or MODULE:CLASS.", "NAME")] = "race"
    search_seed: Annotated[
        Seeds, Field(min_length=1), Option("Search once with each of these seeds. Left out: 0.", "N,...")
    ] = (0,)
    folds: Annotated[int, Option("How many parts the known intents are dealt into.", "N")] = Field(3, ge=2)
    open_share: Annotated[
        float | None, Option("The share of unknown texts in use. By default 1 − known ratio, or 0.3.", "S")
    ] = Field(None, gt=0, lt=1)
    metric: Annotated[
        Literal["f1", "accuracy", "auroc"],
        Option(
            "What the search aims at. Left out: accuracy for a bot's file, else f1.",
            "f1|accuracy|auroc",
            show_default=False,
        ),
    ] = "f1"
    per_seed: Annotated[bool, Option("Search again inside each seed's known intents.")] = False
    reuse: Annotated[bool, Option("Skip the search: take the last winner, and only fit its boundary anew.")] = False
    jointly: Annotated[bool, Option("Find one setting for all the datasets and ratios, by their mean score.")] = False
    max_predict_ms: Annotated[
        float | None, Option("Keep to the candidates that predict one text within this time.", "MS")
    ] = Field(None, gt=0)
    start_from: Annotated[Folder | None, Option("First try the leaders of this study.", "DIR")] = None


class RunRequest(Request):
    """These are the options of `study run`."""

    recipe: Annotated[Name, Option("default, paper, best, or a YAML file.", "NAME|FILE")] = "default"
    sweep: Annotated[
        dict[str, Annotated[list[Any], Field(min_length=1)]],
        BeforeValidator(_sweeps),
        Option("Run each of these values of a setting. Repeat it for a grid.", "KEY=V1,V2,...", many=True),
    ] = Field({})


class ThresholdOptions(Options):
    """These are the options that the threshold rules read."""

    max_false_reject: Annotated[
        float | None, Option("Set the threshold to turn away this share of in-scope texts.", "RATE", _THRESHOLD)
    ] = Field(None, gt=0, lt=1)
    min_precision: Annotated[
        float | None, Option("Set the threshold so that this share of the answers given is right.", "P", _THRESHOLD)
    ] = Field(None, gt=0, lt=1)
    calibrate: Annotated[
        Path | None,
        Option("Set the threshold and the confidence from these labelled live messages.", "FILE", _THRESHOLD),
    ] = None
    traffic: Annotated[
        Path | None, Option("Correct the threshold from these unlabelled live messages.", "FILE", _THRESHOLD)
    ] = None
    open_share: Annotated[
        float | None,
        Option("The share of live messages that is out of scope. By default, the search's.", "S", _THRESHOLD),
    ] = Field(None, gt=0, lt=1)
    least_confidence: Annotated[
        dict[str, float],
        BeforeValidator(_least_confidences),
        Option(
            "Name these intents only above a confidence, and else say unknown.", "INTENT=P,...", _THRESHOLD, many=True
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

    folder: Annotated[Folder, Option("A study.", "DIR", positional=True)]
    to: Annotated[Path, Option("The model's folder.", "MODEL")]
    seed: Annotated[int, Option("Whose run to export.", "N")] = Field(0, ge=0)
    onnx: Annotated[
        Literal["fp32", "int8"] | None, Option("Write the encoders as ONNX, which runs without torch.", "fp32|int8")
    ] = None
    no_examples: Annotated[bool, Option("Leave out your own sentences too. The model then can't --explain.")] = False
    model: Annotated[Name | None, Option("Where the study's encoder is now, if it has moved.", "ID|DIR")] = None
    data_dir: DataDir = None
    dataset: Annotated[str | None, Option("Its dataset.", "NAME", _CHOOSING)] = None
    known_ratio: Annotated[float | None, Option("Its known ratio.", "R", _CHOOSING)] = None
    labeled_ratio: Annotated[float | None, Option("Its labelled ratio.", "R", _CHOOSING)] = None
    shots: Annotated[int | None, Option("Its shots, or 0 for all rows.", "K", _CHOOSING)] = None
    method: Annotated[str | None, Option("Its method.", "M", _CHOOSING)] = None
    recipe: Annotated[str | None, Option("Its recipe, as the report names it.", "NAME", _CHOOSING)] = None
    allow_import: AllowImport = ()


class UpdateRequest(LabelledFileOptions):
    """These are the options of `study update`."""

    model: ModelFolder
    file: Annotated[Path, Option("Texts to add or correct, and their intents.", "FILE", positional=True)]
    to: Annotated[Path, Option("The new model's folder. It may be MODEL.", "NEW")]
    own_sentences: Annotated[bool, Option("The texts are no customer's: learn them whole, and keep them.")] = False
    threads: Threads = 1
    allow_import: AllowImport = ()


class RemoveRequest(Options):
    """These are the options of `study remove`."""

    folder: Annotated[Folder, Option("A study.", "DIR", positional=True)]
    recipe: Annotated[str | None, Option("The runs of these recipes, by their whole names.", "NAME,...")] = None
    method: Annotated[Names, Option("The runs of these methods.", "M,...")] = ()
    run: Annotated[Names, Option("These runs, by run_id.", "ID,...")] = ()
    search: Annotated[str | None, Option("The searches in this space, with their runs.", "SPACE")] = None
    dataset: Annotated[Names, Option("Only on these datasets.", "NAME,...")] = ()
    known_ratio: Annotated[Ratios, Option("Only at these known ratios.", "R,...")] = ()
    labeled_ratio: Annotated[Ratios, Option("Only at these labelled ratios.", "R,...")] = ()
    shots: Annotated[Counts, Option("Only with these shots.", "K,...")] = ()
    yes: Annotated[bool, Option("Don't ask.")] = False
