#!/bin/sh
# Go and uv in $TOOLS/languages/bin, for the tests of ordinary work inside the sandbox.
set -eu
folder=${TOOLS:?run scripts/install-tools}/languages
set -- go-nocgo=1.26.3 uv=0.9.30
[ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ] || exit 0

if command -v micromamba >/dev/null; then
  echo "Installing Go and uv in $folder" >&2
  rm -rf "$folder"
  micromamba create --quiet --yes --always-copy --prefix "$folder" --override-channels --channel conda-forge "$@" >&2
  echo "$*" >"$folder/installed"
elif ! command -v go >/dev/null || ! command -v uv >/dev/null; then
  echo "The sandbox tests need go and uv on PATH, or micromamba to install them" >&2
  exit 1
fi
