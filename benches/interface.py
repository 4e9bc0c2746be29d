#!/usr/bin/env python3
"""How fast every screen opens and moves, at a usual size and at ten times it.

usage: benches/interface.py [TENON] [--scales N ...] [--runs N]

Runs the real binary in a 200x50 terminal. Each figure is the time from a key to the output that answers it, so it
includes the server's drawing. The diff is made of this project's own files, with seeded random edits. The result is a
Markdown table.
"""

import argparse
import fcntl
import itertools
import json
import os
import pty
import random
import re
import select
import statistics
import struct
import subprocess
import tempfile
import termios
import time
from collections import defaultdict
from pathlib import Path

from supervisor import HANDOFF, World, put

PROJECT = Path(__file__).resolve().parent.parent
USUAL = {"diff lines": 20_000, "issues": 1_000, "finished tasks": 100, "events": 10_000, "lines of gate output": 5_000}
ENTER, ESC, PAGE_DOWN, PAGE_UP = b"\r", b"\x1b[27u", b"\x1b[6~", b"\x1b[5~"
FINDINGS_IN_A_HANDOFF = 1000

Times = dict[str, list[float]]


class Terminal:
    """It answers the questions by which frames are paced, and draws nothing."""

    def __init__(self, world: World, times: Times) -> None:
        self.times, self.tail = times, b""
        self.fd, inner = pty.openpty()
        self.resize(200)
        command = ["setsid", "--ctty", world.binary]
        self.process = subprocess.Popen(command, cwd=world.repo, env=world.env, stdin=inner, stdout=inner, stderr=inner)
        os.close(inner)

    def resize(self, columns: int) -> None:
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("HHHH", 50, columns, 0, 0))

    def read(self, patience: float) -> bytes:
        if not select.select([self.fd], [], [], patience)[0]:
            return b""
        output = os.read(self.fd, 1 << 20)
        # A question may arrive in two pieces.
        asked, self.tail = self.tail + output, (self.tail + output)[-3:]
        os.write(self.fd, b"\x1b[0n" * asked.count(b"\x1b[5n"))
        return output

    def answers(self, key: bytes, *wanted: str) -> list[float]:
        """The milliseconds until each text has come, or for an empty one the next frame."""
        began, seen, took = time.perf_counter(), b"", []
        os.write(self.fd, key)
        for text in wanted:
            while not seen or text.encode() not in re.sub(rb"\x1b\[[\d;?]*[a-zA-Z]", b"", seen):
                output = self.read(30)
                if not output:
                    raise SystemExit(f"{key!r} never brought {text!r}")
                seen += output
            took.append((time.perf_counter() - began) * 1000)
        return took

    def press(self, key: bytes, wanted: str = "", rest: float = 0.04) -> float:
        [took] = self.answers(key, wanted)
        self.settle(rest)
        return took

    def time(self, what: str, key: bytes, wanted: str = "", count: int = 1) -> None:
        self.times[what] += [self.press(key, wanted) for _ in range(count)]

    def type(self, what: str, text: str) -> None:
        self.times[what] += [self.press(character.encode()) for character in text]

    def settle(self, seconds: float) -> None:
        while self.read(seconds):
            pass

    def close(self) -> None:
        self.process.terminate()
        os.close(self.fd)
        self.process.wait()


def write_sources(world: World, lines: int) -> list[str]:
    """Commits files, and leaves edited ones in `out/new`, until their diff has about so many lines. Gives their paths."""
    dice, paths = random.Random(1), list[str]()
    sources = sorted([*PROJECT.glob("src/**/*.rs"), *PROJECT.glob("docs/*.md"), *PROJECT.glob("benches/**/*.py")])
    dice.shuffle(sources)

    def edited(line: str) -> str:
        renamed = re.sub(r"\w{4,}", lambda word: word[0][::-1], line, count=1)
        return dice.choices([line, renamed, "", f"{line}// 가격은 {line.lstrip()}"], [80, 10, 5, 5])[0]

    for number, source in enumerate(itertools.cycle(sources)):
        old = source.read_text().splitlines(keepends=True)
        paths.append(f"copy{number // len(sources)}/{source.relative_to(PROJECT)}")
        put(world.repo / paths[-1], "".join(old))
        put(world.out / "new" / paths[-1], "".join(map(edited, old)))
        lines -= len(old)
        if lines <= 0:
            break
    world.run("sh", "-c", "git add -A && git commit -qm Sources")
    return paths


def start_rivals(world: World, size: dict[str, int]) -> None:
    """Two tasks at sign-off, each with the large diff, the issues and the gate's output."""
    paths, dice = write_sources(world, size["diff lines"]), random.Random(2)
    words = (PROJECT / "docs/tasks.md").read_text().split()
    flow = "[[step]]\nid = 'build'\nrole = 'one'\ngates = ['loud']\n"
    for number in range(-(-size["issues"] // FINDINGS_IN_A_HANDOFF)):
        findings = [
            {"title": " ".join(dice.choices(words, k=12)), "path": dice.choice(paths), "line": dice.randint(1, 100)}
            for _ in range(FINDINGS_IN_A_HANDOFF)
        ]
        put(world.out / f"look{number}", json.dumps({"verdict": "pass", "summary": "ok", "findings": findings}))
        flow += f"[[step]]\nid = 'look{number}'\nrole = 'critic'\n"
    for rival in ("one", "two"):
        world.flow(rival, f'cp -r "$OUT"/new/* .; {HANDOFF}')
    world.flow("critic", 'tenon call handoff <"$OUT/$TENON_STEP"')
    put(world.config / "roles/critic.md", "---\nagent: [critic]\n---\nFind fault.\n")
    put(world.config / "flows/large.toml", flow)
    output = f"seq -f 'test cart::rounds_the_total_of_order_%g_in_the_customers_favour ... ok' {size['lines of gate output']}"
    put(world.repo / ".tenon/config.toml", f"[gates.loud]\nrun = {json.dumps(output)}\n[gates.quiet]\nrun = 'true'\n")
    world.tenon("new", "Large", "--id", "large", "--flow", "large", "--compare", "one,two")
    world.wait("large-one")
    world.wait("large-two")


def lengthen(journal: Path, count: int) -> None:
    """Repeats the one try of a real journal, each time as a new launch that left a new tree."""
    records = journal.read_text().splitlines()
    first = next(at for at, record in enumerate(records) if '"launched"' in record)
    attempt = "".join(f"{record}\n" for record in records[first:])
    events = [event for record in records[first:] for event in json.loads(record)["events"]]
    tree = next(event["gated"]["tree"] for event in events if isinstance(event, dict) and "gated" in event)
    launches = count // len(events)
    with journal.open("a") as out:
        for number in range(2, launches + 1):
            again = re.sub(r'("(?:number|launch|launches)":\[?)1\b', rf"\g<1>{number}", attempt)
            out.write(again if number == launches else again.replace(tree, f"{number:040x}"))


def prepare(world: World, size: dict[str, int]) -> None:
    start_rivals(world, size)
    world.flow("short", f"echo $RANDOM >short.txt; {HANDOFF}", gates="['quiet']")
    world.start("finished", "short")
    world.tenon("approve", "finished", "--tree", world.wait("finished")["tree"])
    world.start("longest", "short")
    world.wait("longest")
    world.tenon("stop")
    finished = (world.state / "tasks/finished/journal.jsonl").read_text()
    for number in range(1, size["finished tasks"]):
        put(world.state / f"tasks/old{number}/journal.jsonl", finished.replace("finished", f"old{number}"))
    world.tenon("memory", "ingest")
    lengthen(world.state / "tasks/longest/journal.jsonl", size["events"])


def long_journal(terminal: Terminal) -> None:
    terminal.time("Attach, to the long journal's Live", b"", "Flow")
    terminal.settle(0.3)
    terminal.time("Live: go to another launch", b"h", count=5)
    terminal.press(b"=")
    terminal.time("Live: the grid", b"grid" + ENTER)
    terminal.press(b"=focus" + ENTER, rest=0.3)
    terminal.time("Timeline: open", b"5", "Detail")
    terminal.time("Timeline: move a page", PAGE_UP, count=8)
    terminal.press(b"/")
    terminal.type("Timeline: filter, a key", "try")
    terminal.press(ESC)
    terminal.time("Full log: open", b"f", "created")
    terminal.time("Full log: move a page", PAGE_DOWN, count=5)


def project(terminal: Terminal) -> None:
    terminal.time("Reports: open", b"6", "Subscriptions")
    terminal.time("Reports: move a page", PAGE_DOWN, count=4)
    terminal.time("Memory: open", b"7")
    terminal.press(b"/goal")
    terminal.time("Memory: search", ENTER, "tasks/old")
    terminal.time("Memory: move a page", PAGE_DOWN, count=3)
    terminal.time("Help: open", b"?", "Everywhere")
    terminal.time("Tasks: open", b"1")
    terminal.time("Tasks: go to a large task", b"j", count=2)
    terminal.time("Tasks: move a page", PAGE_DOWN, count=2)
    terminal.press(b"/")
    terminal.type("Tasks: filter, a key", "large-one")
    terminal.press(ENTER + b"2", "Issues", rest=0.3)
    terminal.time("Palette: open", b":", "Actions")
    terminal.type("Palette: a key", "compare")
    terminal.time("Compare: open", ENTER, "builds")


def review(terminal: Terminal) -> None:
    # The footer offers "approve and land" once the whole diff has been read.
    first, whole = terminal.answers(b"3", "Tree", "land")
    terminal.times["Diff: open"].append(first)
    terminal.times["Diff: read to its end"].append(whole)
    terminal.settle(0.04)
    terminal.time("Diff: move a line while the syntaxes load", b"j", count=2)
    terminal.time("Gate output: open", ENTER, "favour")
    terminal.time("Gate output: move a page", PAGE_UP, count=5)
    terminal.press(ESC, rest=0.5)
    terminal.time("Diff: move a line", b"j", count=20)
    terminal.time("Diff: move a page", PAGE_DOWN, count=15)
    terminal.settle(0.3)
    terminal.time("Diff: side by side, on or off", b"|", count=4)
    for columns in (190, 200):
        terminal.resize(columns)
        terminal.time("Diff: resize", b"", "Review")
    terminal.time("Diff: mark a file as read", b" ", count=3)
    terminal.press(b"jjc", rest=0.3)
    terminal.type("Diff: type a comment, a key", "why")
    terminal.time("Diff: save a comment", ENTER)
    terminal.time("Diff: open the list of files", b"f")
    terminal.type("Diff: pick a file, a key", "mod.rs")
    terminal.press(ENTER + b"/no such words", rest=0.3)
    terminal.time("Diff: search to the end", ENTER, "holds")
    terminal.time("Issues: open", b"4", "Detail")
    terminal.time("Issues: move a page", PAGE_DOWN, count=8)
    terminal.press(b"/")
    terminal.type("Issues: filter, a key", "the")


def measure(tenon: Path, scale: int, runs: int) -> Times:
    times: Times = defaultdict(list)
    with tempfile.TemporaryDirectory(prefix="tenon-bench-", dir="/var/tmp") as root:
        world = World(Path(root), tenon, 0, "none")
        try:
            prepare(world, {what: count * scale for what, count in USUAL.items()})
            for _ in range(runs):
                (world.state / "tasks/large-one/drafts.json").unlink(missing_ok=True)
                terminal = Terminal(world, times)
                try:
                    for part in (long_journal, project, review):
                        part(terminal)
                finally:
                    terminal.close()
        finally:
            world.tenon("stop")
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tenon", nargs="?", default="target/release/tenon", type=Path)
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10])
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    columns = [measure(args.tenon.resolve(), scale, args.runs) for scale in args.scales]
    print("Size 1 is about", ", ".join(f"{count:,} {what}" for what, count in USUAL.items()) + ".\n")
    print("| Median / slowest, ms |", " | ".join(f"Size {scale}" for scale in args.scales), "|")
    print("|---|" + "--:|" * len(columns))
    for what in columns[0]:
        cells = (f"{statistics.median(times[what]):.1f} / {max(times[what]):.1f}" for times in columns)
        print(f"| {what} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
