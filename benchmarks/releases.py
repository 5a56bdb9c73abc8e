"""Running the command of this checkout or of release 1, which needs this repository's history."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
RELEASE_1 = "e5c3dc2"


@dataclass(frozen=True)
class Version:
    name: str
    source: Path

    def study(self, folder: Path, *arguments: object) -> tuple[str, float]:
        """The command's output and its seconds. It runs in `folder`, and has its cache there."""
        folder.mkdir(parents=True, exist_ok=True)
        environment = os.environ | {"PYTHONPATH": str(self.source), "STUDY_CACHE_DIR": str(folder / "cache")}
        command, start = [sys.executable, "-P", "-m", "study", *map(str, arguments)], time.perf_counter()
        ended = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        if ended.returncode:
            sys.exit(f"{self.name}: study {arguments[0]} failed.\n{ended.stderr}")
        return ended.stdout, time.perf_counter() - start


CURRENT = Version("now", ROOT)


def release_1(scratch: Path) -> Version:
    (source := scratch / "release-1-source").mkdir()
    archive = subprocess.run(["git", "archive", RELEASE_1], cwd=ROOT, stdout=subprocess.PIPE, check=True)
    subprocess.run(["tar", "x"], cwd=source, input=archive.stdout, check=True)
    return Version("release 1", source)
