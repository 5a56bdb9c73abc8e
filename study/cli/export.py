"""`study export`."""

from study.requests import ExportRequest


def export(request: ExportRequest) -> None:
    """Write a study's model to a folder of its own, ready to use."""
    from study.operations.export import export_model

    export_model(request, show_progress=True)
