"""`study update`."""

from study.cli.output import say
from study.requests import UpdateRequest


def update(request: UpdateRequest) -> None:
    """Add or correct a model's sentences in seconds, without a training."""
    from study.operations.editing import update_model

    for line in update_model(request):
        say(line)
