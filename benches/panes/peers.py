"""The multiplexers. Each adapter writes its peer's configuration and gives its command line."""

import json
import math
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
HISTORY = 10_000
ZELLIJ = "zellij=0.43.1"


def tmux(exe: str, home: Path, panes: list[str]) -> list[str]:
    (home / "tmux.conf").write_text(f"set -g history-limit {HISTORY}\n")
    argv = [exe, "-u", "-S", str(home / "tmux.sock"), "-f", str(home / "tmux.conf"), "new-session", panes[0]]
    for script in panes[1:]:
        argv += [";", "split-window", script, ";", "select-layout", "tiled" if len(panes) > 2 else "even-horizontal"]
    return [*argv, ";", "select-pane", "-t", "0"]


def zellij(exe: str, home: Path, panes: list[str]) -> list[str]:
    def row(scripts: list[str]) -> str:
        leaves = "".join(f"pane command={json.dumps(s)} focus={json.dumps(s == panes[0])}\n" for s in scripts)
        return f'pane split_direction="vertical" {{\n{leaves}}}\n'

    across = math.ceil(math.sqrt(len(panes)))
    rows = "".join(row(panes[i : i + across]) for i in range(0, len(panes), across))
    (home / "layout.kdl").write_text(f"layout {{\n{rows}}}\n")  # no plugin bars: zellij's best case
    quiet = "show_startup_tips false\nshow_release_notes false\n"
    (home / "config.kdl").write_text(f"scroll_buffer_size {HISTORY}\n{quiet}")
    return [exe, "--config", str(home / "config.kdl"), "--layout", str(home / "layout.kdl")]


ADAPTERS: dict[str, Callable[[str, Path, list[str]], list[str]]] = {
    "direct": lambda exe, home, panes: [panes[0]],
    "tmux": tmux,
    "zellij": zellij,
    "tenon": lambda exe, home, panes: [exe, "panes", *map(shlex.quote, panes)],
}


def find(kind: str) -> str:
    """The peer's executable. Tenon is built, and zellij installed from conda-forge, if need be."""
    if kind == "tenon":
        subprocess.run(["cargo", "build", "--release", "--locked"], cwd=ROOT, check=True)
        return str(ROOT / "target/release/tenon")
    if kind == "zellij":
        prefix = ROOT / "target/tools/zellij"
        if not (prefix / "bin/zellij").exists():
            install = [require("micromamba"), "create", "-qy", "-p", str(prefix), "-c", "conda-forge", ZELLIJ]
            subprocess.run(install, stdout=sys.stderr, check=True)
        return str(prefix / "bin/zellij")
    return require("sh" if kind == "direct" else kind)


def require(program: str) -> str:
    return shutil.which(program) or sys.exit(f"{program} is not installed; install it, or see --peers and --bin")
