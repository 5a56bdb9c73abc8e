"""`study report --table main` over 5,000 made-up runs in a bucket, against the same in a folder.

The bucket is on a SeaweedFS server that this starts on loopback, and that shares the machine's cores.
"""

import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.speed.reporting import made_up_study
from benchmarks.speed.timing import best_of_turns
from study.store.reader import files_in
from tests.s3_server import BUCKET, WEED, serving


def measure(scratch: Path) -> Iterator[str]:
    if not WEED:
        yield "It needs SeaweedFS's `weed` on the PATH."
        return
    with serving(scratch / "s3"), ThreadPoolExecutor(8) as pool:
        folder, bucket = files_in(made_up_study(scratch / "study")), files_in(f"s3://{BUCKET}/study")
        list(pool.map(lambda name: bucket.write(name, folder.read(name)), folder.names()))
        report = [sys.executable, "-m", "study", "report", "--table", "main"]
        ways = (
            partial(subprocess.run, [*report, each.folder], check=True, capture_output=True)
            for each in (bucket, folder)
        )
        remote, local = best_of_turns(2, *ways)
    yield f"{remote:.1f} s in a bucket and {local:.1f} s in a folder: {remote / local:.1f} times as long"
