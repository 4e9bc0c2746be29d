#!/usr/bin/env python3
"""What the keeper and each sandbox tier add to a launch.

usage: benches/sandbox.py [TENON] [--runs N]

Times `tenon sandbox ... true` from start to exit in a scratch home: choosing the tier, reading the
worktree, the mounts or rules, the keeper and tidying up. The result is a Markdown table of medians.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

TIERS = ["none", "landlock", "bubblewrap"]
CREDENTIALS = [".ssh/id", ".aws/credentials", ".gnupg/key", ".config/gh/hosts.yml", ".docker/config.json", ".npmrc"]
FROZEN = [f"tests/{number // 50}/{number}.test.js" for number in range(5000)]


def touch(folder: Path, names: list[str]) -> None:
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def added_ms(argv: list[str], repo: Path, home: Path, runs: int) -> float:
    """How much longer the command takes than `true` alone; the two take turns, so load falls on both."""

    def timed(command: list[str]) -> float:
        began = time.perf_counter()
        subprocess.run(command, cwd=repo, env={"HOME": str(home), "PATH": "/usr/local/bin:/usr/bin:/bin"}, check=True)
        return time.perf_counter() - began

    return statistics.median(timed(argv) - timed(["true"]) for _ in range(runs)) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", nargs="?", default="target/release/tenon", type=lambda it: str(Path(it).resolve()))
    parser.add_argument("--runs", type=int, default=30)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        home, frozen = Path(scratch, "home"), Path(scratch, "frozen")
        touch(home, CREDENTIALS + [f"other-{number}/file" for number in range(50)])
        frozen.write_text("\n".join(FROZEN))
        small, large = home / "small", home / "large"
        for repo, files in ((small, 200), (large, 95_000)):
            sources = [f"src/{number // 2000}/{number // 20}/{number}.js" for number in range(files)]
            touch(repo, [*sources, "AGENTS.md", ".tenon/config.toml", ".gitignore", "tests/first.test.js"])
            subprocess.run(["git", "init", "-q"], cwd=repo, check=True)
        touch(large, FROZEN)
        launches = [
            ("A gate", small, []),
            ("A read-only role", small, ["--read-only"]),
            ("A writer, 200 files", small, ["--writes=**", "--writes=!tests/"]),
            ("A writer, 100,000 files", large, ["--writes=**", "--writes=!tests/"]),
            ("A writer, 100,000 files, 5,000 frozen", large, ["--writes=**", f"--frozen={frozen}"]),
            ("A writer of `*.test.js`, 100,000 files", large, ["--writes=*.test.js"]),
        ]
        print(f"| Added to a launch | {' | '.join(TIERS)} |\n|---|{'--:|' * len(TIERS)}")
        for name, repo, options in launches:
            commands = ([args.tenon, "sandbox", "--mode", tier, *options, "true"] for tier in TIERS)
            cells = (f"{added_ms(command, repo, home, args.runs):.1f} ms" for command in commands)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
        keeper = added_ms([args.tenon, "keep", str(os.getpid()), "--", "true"], small, home, args.runs)
        print(f"\nThe keeper alone adds {keeper:.1f} ms.")


if __name__ == "__main__":
    main()
