#!/bin/sh
# The hook managers with which commits are tested: husky and pre-commit.
set -eu
tools=${TOOLS:?run scripts/install-tools}
if [ ! -e "$tools/husky/node_modules/husky/bin.js" ]; then
  npm install --prefix "$tools/husky" --ignore-scripts --no-audit --no-fund --loglevel error husky@9.1.7 >&2
fi
if [ ! -x "$tools/pre-commit/bin/pre-commit" ]; then
  # By its real path, because a virtual environment records where it was made.
  python3 -m venv "$(cd "$tools" && pwd -P)/pre-commit"
  "$tools/pre-commit/bin/python" -m pip install --quiet --disable-pip-version-check pre-commit==4.2.0 >&2
fi
