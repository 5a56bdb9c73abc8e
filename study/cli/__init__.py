"""The `study` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import io
import os
import sys
from typing import Annotated

import typer

from study.cli import (
    cache,
    check,
    discover,
    doctor,
    evaluate,
    export,
    merge,
    predict,
    remove,
    report,
    serve,
    status,
    studies,
    trials,
    update,
)
from study.cli.commands import Command, Commands, add_command
from study.cli.output import show, showing_notes
from study.text import say
from trainers.errors import BadInput, WorkFailed, naming_what_to_install

COMMANDS_BY_JOB: dict[str, tuple[Command, ...]] = {
    "Train and tune": (studies.search, studies.run, check.check),
    "See the results": (report.report, trials.trials, status.status),
    "Use a model": (export.export, predict.predict, serve.serve),
    "Improve a model": (evaluate.evaluate, discover.discover, update.update),
    "Manage studies and machines": (merge.merge, remove.remove, doctor.doctor, cache.cache),
}

app = typer.Typer(
    help="Study and tune open intent classifiers: they name a text's intent, or say that it is none they know.",
    epilog="To try it: study search --dataset demo --time 1m",
    cls=Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for job, commands in COMMANDS_BY_JOB.items():
    for command in commands:
        add_command(app, command, job)


def _show_version(asked: bool) -> None:
    if asked:
        from cluster.versions import project_version

        show(f"study {project_version()}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", help="Show the version.", callback=_show_version)] = False,
) -> None:
    pass


def main() -> None:
    """Run the command that `sys.argv` names. Bad input exits with 2, and failed work with 1."""
    for name in ("TRANSFORMERS_VERBOSITY", "HF_HUB_VERBOSITY"):
        os.environ.setdefault(name, "error")
    # A terminal may lack some of a text's characters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with showing_notes():
        try:
            with naming_what_to_install():
                app(prog_name="study")
        except (BadInput, WorkFailed) as error:
            say(f"Error: {error}")
            sys.exit(2 if isinstance(error, BadInput) else 1)
