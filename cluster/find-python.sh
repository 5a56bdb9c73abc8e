#!/usr/bin/env bash
# Usage: find-python.sh VERSION
# Prints the path of a Python of that version (3.11, or 3.11.9): this machine's, or else one that uv downloads.
# That download has been run only from a local archive.
set -euo pipefail
version=${1:?give a version of Python, such as 3.11}
downloads=~/study-python

# Ubuntu 22.04's python3.11 is a release candidate, on which torch's optimisers fail.
# Debian and Ubuntu leave out ensurepip, which venv needs, unless python3-venv is installed.
check='
import ensurepip, sys
wanted = tuple(map(int, sys.argv[1].split(".")))
sys.exit(sys.version_info[:len(wanted)] != wanted or sys.version_info.releaselevel != "final")'

print_and_exit_if_found() {
  for python in "$@"; do
    if "$python" -c "$check" "$version" >/dev/null 2>&1; then
      echo "$python"
      exit
    fi
  done
}

download() {
  # A pinned uv gives every node the same patch release, which Ray insists on.
  [ -x "$downloads/uv/bin/uv" ] ||
    python3 -m pip install --quiet --target "$downloads/uv" --constraint "$(dirname "$0")/../constraints.txt" uv ||
    return
  "$downloads/uv/bin/uv" python install --no-bin --install-dir "$downloads" "$version"
}

mapfile -t installed < <(type -aP "python$(cut -d. -f1,2 <<<"$version")" python3)
print_and_exit_if_found "${installed[@]}" "$downloads"/cpython-*/bin/python3
if download >&2; then
  print_and_exit_if_found "$downloads"/cpython-*/bin/python3
fi
echo "$(hostname) has no final release of Python $version with venv, and none could be downloaded." \
  "Install one on the PATH, or give python3 its pip and access to the internet." >&2
exit 1
