#!/usr/bin/env python3
"""How fast the interface opens and scrolls a large diff and a long issue list.

usage: benches/interface.py [TENON] [--lines N] [--issues N] [--runs N]

Runs the real binary in a 200x50 terminal, on a task that waits for sign-off. Each figure is the time from a key to
the output that answers it, so it includes the server's drawing. The result is a Markdown table.
"""

import argparse
import fcntl
import json
import os
import pty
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

FILES = 40
PAGE_DOWN = b"\x1b[6~"
FINDINGS_IN_A_HANDOFF = 1000


class Terminal:
    """It answers the questions by which frames are paced, and draws nothing."""

    def __init__(self, tenon: str, repo: Path, env: dict[str, str]) -> None:
        self.fd, inner = pty.openpty()
        fcntl.ioctl(inner, termios.TIOCSWINSZ, struct.pack("HHHH", 50, 200, 0, 0))
        command = ["setsid", "--ctty", tenon]
        self.process = subprocess.Popen(command, cwd=repo, env=env, stdin=inner, stdout=inner, stderr=inner)
        os.close(inner)
        self.tail = b""

    def read(self, patience: float) -> bytes:
        if not select.select([self.fd], [], [], patience)[0]:
            return b""
        output = os.read(self.fd, 1 << 20)
        # A question may arrive in two pieces.
        asked, self.tail = self.tail + output, (self.tail + output)[-3:]
        os.write(self.fd, b"\x1b[0n" * asked.count(b"\x1b[5n"))
        return output

    def ms_until(self, key: bytes, wanted: bytes = b"") -> float:
        """With nothing wanted, until the next frame arrives."""
        began, seen = time.perf_counter(), b""
        os.write(self.fd, key)
        while not seen or wanted not in re.sub(rb"\x1b\[[\d;?]*[a-zA-Z]", b"", seen):
            output = self.read(60)
            if not output:
                raise SystemExit(f"{key!r} never brought {wanted!r}")
            seen += output
        return (time.perf_counter() - began) * 1000

    def settle(self, seconds: float) -> None:
        while self.read(seconds):
            pass

    def close(self) -> None:
        self.process.terminate()
        os.close(self.fd)
        self.process.wait()


def write_sources(folder: Path, lines: int, factor: int) -> None:
    """Every other line differs between factors, so the diff has one and a half times as many lines as the files."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in range(FILES):
        pairs = (
            f'    let name_{n} = format!("{{}} 가격 {n}", items[{n}].label); // file {file}\n'
            f"    total += price(&items[{n}], {n * factor + factor}).unwrap_or_default();\n"
            for n in range(lines // FILES // 3)
        )
        (folder / f"part_{file}.rs").write_text(f"fn part_{file}() {{\n{''.join(pairs)}}}\n")


def prepare(tenon: str, home: Path, env: dict[str, str], lines: int, issues: int) -> Path:
    repo, config = home / "repo", home / ".config/tenon"
    write_sources(repo / "src", lines, 1)
    write_sources(home / "new", lines, 2)
    script = f"""cp {home}/new/* src; echo '{{"verdict":"pass","summary":"done"}}' | tenon call handoff"""
    files = {
        config / "config.toml": '[sandbox]\nmode = "none"\n',
        config / "agents/copier.toml": f"command = {json.dumps(['sh', '-c', script, '{prompt_file}'])}\n",
        config / "roles/dev.md": '---\nagent: [copier]\nwrites: ["**"]\n---\nCopy.\n',
        repo / ".tenon/flows/one.toml": '[[step]]\nid = "build"\nrole = "dev"\n',
        home / ".gitconfig": "[user]\nname = Bench\nemail = bench@example.invalid\n",
    }
    findings = [
        {"title": f"Finding {n}: 가격 is wrong", "path": f"src/part_{n % FILES}.rs", "line": 2 + n // FILES * 9}
        for n in range(issues)
    ]
    batches = [findings[at : at + FINDINGS_IN_A_HANDOFF] for at in range(0, issues, FINDINGS_IN_A_HANDOFF)]
    for number, batch in enumerate(batches):
        files[home / f"handoff-look{number}"] = json.dumps({"verdict": "pass", "summary": "ok", "findings": batch})
        files[repo / ".tenon/flows/one.toml"] += f'[[step]]\nid = "look{number}"\nrole = "critic"\n'
    critic = ["sh", "-c", f"tenon call handoff <{home}/handoff-$TENON_STEP", "{prompt_file}"]
    files[config / "agents/critic.toml"] = f"command = {json.dumps(critic)}\n"
    files[config / "roles/critic.md"] = "---\nagent: [critic]\n---\nFind fault.\n"
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    steps = 'git init -qb main && git add -A && git commit -qm Start && "$0" new big --flow one && "$0" wait big'
    subprocess.run(["sh", "-c", steps, tenon], cwd=repo, env=env, check=True, capture_output=True)
    return repo


def measure(terminal: Terminal, times: dict[str, list[float]]) -> None:
    def repeat(what: str, key: bytes, count: int) -> None:
        for _ in range(count):
            times[what].append(terminal.ms_until(key))
            terminal.settle(0.04)

    times["Attach"].append(terminal.ms_until(b"", b"sign-off"))
    terminal.settle(0.3)
    times["Open the diff"].append(terminal.ms_until(b"3", b"Tree"))
    repeat("Move a line while the syntaxes load", b"j", 5)
    terminal.settle(1)
    repeat("Move a line in the diff", b"j", 60)
    repeat("Move a page in the diff", PAGE_DOWN, 40)
    terminal.settle(0.5)
    repeat("Side by side, on or off", b"|", 4)
    terminal.settle(0.5)
    times["Open the issues"].append(terminal.ms_until(b"4", b"Detail"))
    terminal.settle(0.1)
    repeat("Move a page in the issues", PAGE_DOWN, 15)
    repeat("Move a line in the issues", b"k", 60)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tenon", nargs="?", default="target/release/tenon", type=lambda it: str(Path(it).resolve()))
    parser.add_argument("--lines", type=int, default=20_000)
    parser.add_argument("--issues", type=int, default=1_000)
    parser.add_argument("--runs", type=int, default=5)
    args = parser.parse_args()
    times: dict[str, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as home:
        env = {"HOME": home, "XDG_RUNTIME_DIR": home, "PATH": os.environ["PATH"], "TERM": "xterm-256color"}
        repo = prepare(args.tenon, Path(home), env, args.lines, args.issues)
        try:
            for _ in range(args.runs):
                terminal = Terminal(args.tenon, repo, env)
                measure(terminal, times)
                terminal.close()
        finally:
            subprocess.run([args.tenon, "stop"], cwd=repo, env=env, check=True, capture_output=True)
    print(f"| {args.lines:,} lines, {args.issues:,} issues | Median, ms | Slowest, ms |\n|---|---|---|")
    for what, all_ms in times.items():
        print(f"| {what} | {statistics.median(all_ms):.1f} | {max(all_ms):.1f} |")


if __name__ == "__main__":
    main()
