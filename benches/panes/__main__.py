"""Measures Tenon's panes beside tmux and zellij, as black boxes: python3 benches/panes

Needs Linux, Python 3.11, tmux, and micromamba to install zellij. `direct` is no multiplexer at all.
Compare only within one run. CPU, bytes and memory are steady under load; wall time and p99 are not.
"""

import argparse
import itertools
import json
import math
import os
import signal
import statistics
import sys
import tempfile
from pathlib import Path

from peers import ADAPTERS, find
from scenarios import ONE_PANE, SCENARIOS, Samples
from session import Run

Figures = dict[str, dict[str, float]]  # by metric, then by peer


def measure(runs: dict[str, Run], scenarios: list[str], rounds: int) -> tuple[Figures, list[str]]:
    """The median, or the p99, of each metric over interleaved rounds, and what failed."""
    samples: dict[str, Samples] = {}
    errors = []
    for turn, scenario, name in itertools.product(range(rounds), scenarios, runs):
        if runs[name].kind == "direct" and scenario not in ONE_PANE:
            continue
        print(f"round {turn + 1}, {scenario}, {name}: load {os.getloadavg()[0]:.1f}", file=sys.stderr)
        try:
            for metric, values in SCENARIOS[scenario](runs[name]).items():
                samples.setdefault(f"{scenario} {metric}", {}).setdefault(name, []).extend(values)
        except OSError as error:
            errors.append(f"{scenario}, {name}: {error}")

    def figure(metric: str, values: list[float]) -> float:
        return sorted(values)[math.ceil(len(values) * 0.99) - 1] if "p99" in metric else statistics.median(values)

    return {metric: {name: figure(metric, v) for name, v in by.items()} for metric, by in samples.items()}, errors


def table(figures: Figures, names: list[str]) -> str:
    def number(value: float | None) -> str:
        return "-" if value is None else f"{value:.0f}" if value >= 100 else f"{value:.3g}"

    def ratio(by_peer: dict[str, float], peer: str) -> str:
        return number(by_peer["tenon"] / by_peer[peer] if "tenon" in by_peer and by_peer.get(peer) else None)

    others = [name for name in names if name != "tenon" and "tenon" in names]
    cells = [["Measure", *names, *(f"tenon/{name}" for name in others)]]
    for metric, by_peer in figures.items():
        cells.append([metric, *(number(by_peer.get(n)) for n in names), *(ratio(by_peer, n) for n in others)])
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=",".join(ADAPTERS), help="with commas; a name may end in -LABEL")
    parser.add_argument("--bin", action="append", default=[], metavar="PEER=PATH", help="use this executable")
    parser.add_argument("--only", action="append", choices=SCENARIOS, help="may be repeated")
    parser.add_argument("--rounds", type=int, help="default 3, or 1 with --quick")
    parser.add_argument("--quick", action="store_true", help="5 MB floods and short windows: a smoke test")
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    args = parser.parse_args()
    kinds = {name: name.partition("-")[0] for name in args.peers.split(",")}
    paths = {name: os.path.abspath(path) for name, _, path in (entry.partition("=") for entry in args.bin)}
    if unknown := (set(kinds.values()) - set(ADAPTERS)) | (set(paths) - set(kinds)):
        parser.error(f"not among the peers: {', '.join(sorted(unknown))}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # unwind, so that no server is left behind
    seconds, megabytes = (1.0, 5) if args.quick else (5.0, 50)
    with tempfile.TemporaryDirectory(prefix="pb") as scratch:
        runs = {n: Run(kind, paths.get(n) or find(kind), Path(scratch), seconds, megabytes) for n, kind in kinds.items()}
        figures, errors = measure(runs, args.only or list(SCENARIOS), args.rounds or (1 if args.quick else 3))
    print(json.dumps(figures, indent=1) if args.json else table(figures, list(runs)))
    for error in errors:
        print("failed:", error, file=sys.stderr)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
