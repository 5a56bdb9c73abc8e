"""Runs on a machine of testbed.py, and keeps the files in which a container's memory is counted.

The machines share one kernel, so Ray's monitor would otherwise act only once the whole host was full.
Its argument is the limit, in bytes.
"""

import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

FOLDER = Path("/sys/fs/cgroup")


def used_bytes():
    """Add up the memory of the machine's processes, without the files that they map."""
    total = 0
    for process in psutil.process_iter():
        with suppress(psutil.NoSuchProcess):
            memory = process.memory_info()
            total += memory.rss - memory.shared
    return total


def write(name, text):
    (FOLDER / "new").write_text(f"{text}\n")
    (FOLDER / "new").replace(FOLDER / name)


def update():
    used = used_bytes()
    write("memory.current", used)
    write("memory.stat", f"anon {used}\nshmem 0\ninactive_file 0\nactive_file 0")


if __name__ == "__main__":
    update()
    write("memory.max", sys.argv[1])
    print("ready", flush=True)
    while True:
        time.sleep(0.2)
        update()
