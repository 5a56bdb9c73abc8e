"""Event files in the study's `tensorboard/`, with a folder for each run and trial."""

import re
import shlex
import shutil
from pathlib import Path

from tensorboardX import SummaryWriter, summary

from study.reports.tracking.entries import TrackedEntry


class TensorBoard:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.how_to_view = f"tensorboard --logdir {shlex.quote(str(self.root))}"

    def log(self, entry: TrackedEntry) -> None:
        """Write the entry's event files into a folder of its own, unless that folder exists."""
        parts = [re.sub(r"[^\w.+=%-]+", "_", part).strip("._")[:60] for part in entry.name]
        folder = self.root.joinpath(*parts[:-1], f"{parts[-1]}_{entry.id[:6]}")
        if folder.exists():
            return
        # Moved into place when it is whole, as its being there says that it is logged.
        draft = self.root.with_name(".tensorboard")
        shutil.rmtree(draft, ignore_errors=True)
        with SummaryWriter(str(draft.absolute())) as writer:
            for step, name, value in entry.curves:
                writer.add_scalar(name, value, step)
            for name, value in entry.scores.items():
                writer.add_scalar(name, value, 0)
            for part in summary.hparams(entry.settings, entry.scores):
                writer.file_writer.add_summary(part)
        folder.parent.mkdir(parents=True, exist_ok=True)
        draft.rename(folder)
