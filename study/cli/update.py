"""`study update`."""

from study.requests import UpdateRequest


def update(request: UpdateRequest) -> None:
    """Add or correct a model's sentences in seconds, without training again."""
    from study.operations.update import update_model

    update_model(request)
