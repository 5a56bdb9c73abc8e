"""Options that several commands have."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(text: str, metavar: str | None = None, panel: str | None = None, **more: Any) -> Any:
    return typer.Option(help=text, metavar=metavar, rich_help_panel=panel, **more)


_FILES, _COMPUTE = "Your own files", "Compute"

Dataset = Annotated[str | None, option("banking, oos, stackoverflow, demo, a file or a folder.", "NAME|PATH,...")]
KnownRatio = Annotated[
    str | None,
    option("The share of intents that are known. Usually 0.25; 1 for your data; 0.5 for demo.", "R,..."),
]
Method = Annotated[str | None, option("msp, doc, openmax, deepunk, adb, clab, or LOSS+DETECTOR.", "M,...")]
Seeds = Annotated[int, option("Run seeds 0 to N−1.", "N")]
Model = Annotated[str | None, option("A Hugging Face encoder, by name or folder.", "ID|DIR")]
Set = Annotated[list[str] | None, option("Change a setting, as in encoder.epochs=3. Repeatable.", "KEY=VALUE")]
Out = Annotated[Path | None, option("The study's folder. By default, under studies/.", "DIR")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="List what is missing, and estimate its time.")]
DataDir = Annotated[Path | None, option("Where the benchmarks' files are, or go. Also STUDY_DATA_DIR.", "DIR")]

TextColumn = Annotated[str | None, option("The column of texts, if its name is unusual.", "NAME", _FILES)]
LabelColumn = Annotated[str | None, option("The column of intents, if its name is unusual.", "NAME", _FILES)]
UnknownLabel = Annotated[str | None, option("The label of out-of-scope rows.", "NAME", _FILES)]
AllowImport = Annotated[str | None, option("Let a loss or detector come from this module.", "MODULE,...", _FILES)]

Address = Annotated[str | None, option("Join a running Ray cluster. Also RAY_ADDRESS.", "auto|HOST:PORT", _COMPUTE)]
Cpus = Annotated[int, option("CPUs for a trial, or for each of its ranks.", "N", _COMPUTE)]
Gpus = Annotated[float | None, option("A GPU's share, or 0. By default 0.25 if there are GPUs.", "G", _COMPUTE)]
Ranks = Annotated[int, option("Train each trial data-parallel on N ranks, with ZeRO.", "N", _COMPUTE)]
DeepSpeed = Annotated[Path | None, option("JSON to add to DeepSpeed's configuration.", "FILE", _COMPUTE)]
Concurrency = Annotated[int | None, option("The most trials at a time.", "N", _COMPUTE)]
Wait = Annotated[float, option("How long to wait for a joined cluster to fit one trial.", "SECONDS", _COMPUTE)]
