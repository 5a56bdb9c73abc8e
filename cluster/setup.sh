#!/usr/bin/env bash
# Usage: setup.sh VERSION [PACKAGE...]
# Installs this checkout and the packages into ~/study-env, with that version of Python, and puts it on the PATH.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$(bash cluster/find-python.sh "${1:-}")
shift

environment=~/study-env
# An environment is kept only if it is whole, and of this Python.
if [ ! -x "$environment/bin/pip" ] || [ "$("$environment/bin/python" -VV)" != "$("$python" -VV)" ]; then
  "$python" -m venv --clear "$environment"
fi
"$environment/bin/pip" install --quiet --constraint constraints.txt '.[cluster]' "$@"

# shellcheck disable=SC2016 # It is expanded at each login.
line='export PATH="$HOME/study-env/bin:$PATH"'
grep -qsxF "$line" ~/.bashrc || printf '\n%s\n' "$line" >>~/.bashrc
