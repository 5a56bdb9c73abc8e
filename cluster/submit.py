"""For `ray submit cluster/cluster.yaml cluster/submit.py -- search --dataset banking`.

Ray copies this file alone to the head, where it calls the installed command line.
"""

import os
import sys

if __name__ == "__main__":
    os.environ.setdefault("RAY_ADDRESS", "auto")
    # -P keeps a folder named `study` or `cluster` in the head's home from hiding the installed package.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "study", *sys.argv[1:]])
