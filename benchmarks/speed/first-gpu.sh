#!/bin/sh
# Unpacks each archive of the bundle whose parts are all here, and then runs benchmarks/speed/first_gpu.py.
set -eu
cd "$(dirname "$0")"
for listing in *.sha256; do
  name=${listing%.sha256}
  cmp -s "$listing" "study-gpu/.$listing" && continue
  if sha256sum --check --status "$listing" 2>/dev/null; then
    case $name in *.xz) options=-xJ ;; *) options=-x ;; esac
    awk '!/^#/ { print $2 }' "$listing" | xargs cat | tar "$options" --no-same-owner
    cp "$listing" "study-gpu/.$listing"
  else
    echo "Not all parts of $name are here yet, so it is left out." >&2
  fi
done
cd study-gpu
exec ./python -m benchmarks.speed.first_gpu --to ../first-gpu.tar.gz "$@"
