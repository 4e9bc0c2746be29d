#!/bin/sh
# The agent CLIs, each at the version that its profile names as tested, linked into $TOOLS/agents/bin.
# They are only unpacked: no install script runs, so nothing is written outside $TOOLS and npm's cache.
set -eu
folder=${TOOLS:?run scripts/install-tools}/agents
case $(uname -m) in aarch64 | arm64) platform=linux-arm64 ;; *) platform=linux-x64 ;; esac
tested() { sed -n 's/^tested = "\(.*\)"$/\1/p' "assets/agents/$1.toml"; }

# Kimi Code needs a newer Node than most systems have.
set -- "node-$platform@24.24.0" \
  "@anthropic-ai/claude-code-$platform@$(tested claude)" \
  "@openai/codex@$(tested codex)" \
  "@google/gemini-cli@$(tested gemini)" \
  "@moonshot-ai/kimi-code@$(tested kimi)" \
  "opencode-$platform@$(tested opencode)"
[ "$(cat "$folder/installed" 2>/dev/null)" != "$*" ] || exit 0

echo "Installing the agent CLIs in $folder" >&2
mkdir -p "$folder/bin"
npm install --prefix "$folder" --ignore-scripts --no-audit --no-fund --loglevel error "$@" >&2
link() { ln -sf "../node_modules/$2" "$folder/bin/$1"; }
link node "node-$platform/bin/node"
link claude "@anthropic-ai/claude-code-$platform/claude"
link codex @openai/codex/bin/codex.js
link gemini @google/gemini-cli/bundle/gemini.js
link kimi @moonshot-ai/kimi-code/dist/main.mjs
link opencode "opencode-$platform/bin/opencode"
echo "$*" >"$folder/installed"
