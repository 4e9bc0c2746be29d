#!/usr/bin/env python3
"""Times `tenon memory` on made-up Claude Code and Codex logs, beside `git grep`.

usage: benches/memory.py [TENON] [--megabytes N]

Half of the bytes are one log, and the rest are logs of 2 MB. About a third is conversation and small
tool output, which memory keeps. Everything is written to a temporary folder and removed afterwards.
"""

import argparse
import itertools
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

MEGABYTE = 1_000_000
SYLLABLES = ["ta", "ke", "mor", "in", "sel", "qu", "ar", "don", "ple", "ix", "ve", "ro", "un", "cha", "st", "ly"]
COMMON = ["the", "test", "token", "error", "function", "key", "return", "장바구니", "합계", "=", "{", "}", "\n"]
NEEDLE = "zeppelin"


def prose(rng: random.Random) -> str:
    """A long text whose words are as unevenly common as real ones. Messages are cut from it."""
    rare = ["".join(rng.choices(SYLLABLES, k=rng.randint(1, 4))) for _ in range(20_000)]
    words = COMMON + rare
    return " ".join(rng.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=1_000_000))


def lines(cli: str, repo: Path, text: str, rng: random.Random) -> Iterator[object]:
    def cut(length: int) -> str:
        start = rng.randrange(len(text) - length)
        return text[start : start + length]

    common = {"timestamp": "2026-03-04T05:06:07.000Z"}
    if cli == "codex":
        yield {**common, "type": "session_meta", "payload": {"cwd": str(repo)}}
    while True:
        said, command = cut(rng.randint(100, 2000)), cut(80)
        output = cut(rng.randint(3000, 20_000) if rng.random() < 0.3 else rng.randint(50, 1500))
        if rng.random() < 0.0005:
            said += f" {NEEDLE}"
        if cli == "codex":
            message = {"type": "AgentMessage", "content": [{"type": "Text", "text": said}]}
            ran = {"type": "CommandExecution", "command": ["sh", "-c", command], "aggregated_output": output}
            for item in (message, ran):
                yield {**common, "type": "event_msg", "payload": {"type": "item_completed", "item": item}}
        else:
            answer = [{"type": "text", "text": said}, {"type": "tool_use", "name": "Bash", "input": {"command": command}}]
            result = [{"type": "tool_result", "content": output}]
            yield {**common, "type": "assistant", "cwd": str(repo), "message": {"content": answer}}
            yield {**common, "type": "user", "cwd": str(repo), "message": {"content": result}}


def write_logs(home: Path, repo: Path, megabytes: int) -> Path:
    """Gives the largest log."""
    rng = random.Random(1)
    text = prose(rng)
    sizes = [megabytes // 2] + [2] * (megabytes // 4)
    paths = []
    for index, (size, cli) in enumerate(zip(sizes, itertools.cycle(["claude", "codex"]))):
        folder = home / (".claude/projects/repo" if cli == "claude" else ".codex/sessions/2026/03/04")
        folder.mkdir(parents=True, exist_ok=True)
        paths.append(folder / f"rollout-{index}.jsonl")
        with paths[-1].open("wb") as log:
            for line in lines(cli, repo, text, rng):
                log.write(json.dumps(line, ensure_ascii=False).encode() + b"\n")
                if log.tell() >= size * MEGABYTE:
                    break
    return paths[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("tenon", nargs="?", type=Path, default=Path("target/release/tenon"))
    args = parser.parse_args()
    tenon = str(args.tenon.resolve())
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        home, repo = Path(scratch, "home"), Path(scratch, "repo")
        env = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        subprocess.run(["git", "init", "-q", str(repo)], env=env, check=True)

        def seconds(*command: str) -> float:
            began = time.perf_counter()
            # A pipe, since a search may stop early when its output is /dev/null.
            subprocess.run(command, cwd=repo, env=env, capture_output=True, check=True)
            return time.perf_counter() - began

        def peak_megabytes(pid: int) -> int:
            status = Path(f"/proc/{pid}/status").read_text().splitlines()
            return next((int(line.split()[1]) // 1000 for line in status if line.startswith("VmHWM")), 0)

        largest = write_logs(home, repo, args.megabytes)
        began, peak = time.perf_counter(), 0
        with subprocess.Popen([tenon, "memory", "ingest"], cwd=repo, env=env, stdout=subprocess.DEVNULL) as ingest:
            while ingest.poll() is None:
                peak = max(peak, peak_megabytes(ingest.pid))
                time.sleep(0.02)
        if ingest.returncode != 0:
            raise SystemExit("the ingest failed")
        print(f"first ingest of {args.megabytes} MB: {time.perf_counter() - began:.1f} s, Tenon's peak {peak} MB")
        store = subprocess.check_output([tenon, "memory", "path"], cwd=repo, env=env, text=True).strip()
        sizes = [page.stat().st_size for page in Path(store).glob("*/sessions/*.md")]
        print(f"store: {len(sizes)} files, {sum(sizes) // MEGABYTE} MB of Markdown")
        print(f"second ingest: {seconds(tenon, 'memory', 'ingest') * 1000:.0f} ms")
        with largest.open("a") as log:
            print(json.dumps({"type": "user", "message": {"content": f"one more {NEEDLE}"}}), file=log)
        print(f"ingest after one more line in the largest log: {seconds(tenon, 'memory', 'ingest') * 1000:.0f} ms")

        print("search, median of 9 | tenon | git grep -F | git grep -Fi | git grep -Fil")
        for query in (NEEDLE, "장바구니", "token error"):
            commands: list[tuple[str, ...]] = [(tenon, "memory", "search", query)]
            commands += [("git", "-C", store, "grep", flags, query) for flags in ("-F", "-Fi", "-Fil")]
            rounds = [[seconds(*command) for command in commands] for _ in range(9)]
            print(" | ".join([query, *(f"{statistics.median(times) * 1000:.0f} ms" for times in zip(*rounds))]))


if __name__ == "__main__":
    main()
