#!/usr/bin/env python3
"""What Tenon itself costs between agents, beside what git costs on the same repository.

usage: benches/supervisor.py [TENON] [--files N ...] [--sandbox MODE] [--only NAME ...]

Everything runs through the given binary, in a scratch home, with shell scripts for agents. Each
figure is a median, but for `approve`, `land`, `clean` and a large `new`, which run once.
The result is a Markdown table.
"""

import argparse
import fcntl
import json
import os
import pty
import select
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PATIENCE = 900
STEPS = 9
HANDOFF = """echo '{"verdict":"pass","summary":"done"}' | tenon call handoff"""
# A real role takes longer than a second, which matters: git reads again any file as new as its index.
WORKER = f"""echo $EPOCHREALTIME >>"$OUT/$TENON_TASK.began"
sleep "${{WORK:-1.5}}"; echo $RANDOM >>src/0/0.txt; echo new >"src/$TENON_STEP.txt"
echo $EPOCHREALTIME >>"$OUT/$TENON_TASK.ended"; {HANDOFF}"""


class World:
    """A scratch home and a repository of so many files."""

    def __init__(self, root: Path, tenon: Path, files: int, sandbox: str) -> None:
        self.root, self.binary, self.files = root, str(tenon), files
        self.repo, self.out, self.config = root / "repo", root / "out", root / "home/.config/tenon"
        self.env = {
            "HOME": str(root / "home"),
            "XDG_RUNTIME_DIR": str(root / "run"),
            "PATH": os.environ["PATH"],
            "OUT": str(self.out),
            "TERM": "xterm-256color",
            "LC_ALL": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        for folder in (self.repo, self.out, root / "run"):
            folder.mkdir(mode=0o700)
        put(root / "home/.gitconfig", "[user]\nname = Bench\nemail = bench@example.invalid\n[gc]\nauto = 0\n")
        put(self.config / "config.toml", f'[sandbox]\nmode = "{sandbox}"\nwritable = ["{self.out}"]\n')
        contents = {f"src/{number // 25}/{number % 25}.txt": f"line of file {number}\n" * 40 for number in range(files)}
        contents[".tenon/config.toml"] = '[gates.busy]\nrun = "yes | head -c 300000000"\n'
        commit = "commit refs/heads/main\ncommitter Bench <bench@example.invalid> 0 +0000\ndata 0\n"
        commit += "".join(f"M 644 inline {path}\ndata {len(text)}\n{text}" for path, text in contents.items())
        self.run("git", "init", "-q", "-b", "main")
        subprocess.run(["git", "fast-import", "--quiet"], cwd=self.repo, env=self.env, input=commit.encode(), check=True)
        self.run("git", "reset", "-q", "--hard")
        time.sleep(1)
        self.run("git", "status")
        self.state = Path(json.loads(self.tenon("paths", "--json"))["state"])
        os.sync()

    def run(self, *argv: str) -> str:
        done = subprocess.run(
            argv, cwd=self.repo, env=self.env, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
        if done.returncode:
            sys.exit(f"{argv} failed: {done.stderr.decode()}")
        return done.stdout.decode()

    def tenon(self, *args: str) -> str:
        return self.run(self.binary, *args)

    def flow(self, name: str, script: str, steps: int = 1, gates: str = "[]") -> None:
        """A flow whose steps are all played by one script."""
        put(self.config / f"agents/{name}.toml", f"command = {json.dumps(['bash', '-c', script, '{prompt_file}'])}\n")
        put(self.config / f"roles/{name}.md", f"---\nname: {name}\nagent: [{name}]\nwrites: ['**']\n---\nWork.\n")
        tables = (f"[[step]]\nid = 's{step}'\nrole = '{name}'\ngates = {gates}\n" for step in range(steps))
        put(self.config / f"flows/{name}.toml", "".join(tables))

    def start(self, task: str, flow: str) -> None:
        self.tenon("new", f"Goal of {task}", "--id", task, "--flow", flow)

    def wait(self, task: str) -> Any:
        self.tenon("wait", task, "--timeout", str(PATIENCE))
        status = json.loads(self.tenon("status", task, "--json"))
        if status["waiting"] != "sign-off" and status["state"] != "done":
            sys.exit(f"{task} stopped early: {status}")
        return status

    def discard(self, task: str) -> None:
        self.tenon("abort", task)
        self.tenon("clean", task)

    def times(self, name: str) -> list[float]:
        return [float(line) for line in (self.out / name).read_text().split()]

    def await_file(self, name: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not (self.out / name).exists():
            if time.monotonic() > deadline:
                sys.exit(f"no agent wrote {name}")
            time.sleep(0.05)

    @contextmanager
    def terminal(self, *args: str) -> Iterator[int]:
        """Runs Tenon on a terminal, and gives the other end."""
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 40, 120, 0, 0))
        argv = ["setsid", "--ctty", self.binary, *args]
        client = subprocess.Popen(argv, cwd=self.repo, env=self.env, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        try:
            yield ours
        finally:
            os.close(ours)
            client.terminate()
            client.wait()


def put(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def timed(action: Callable[[], object], runs: int = 1) -> float:
    took = []
    for _ in range(runs):
        began = time.perf_counter()
        action()
        took.append(time.perf_counter() - began)
    return statistics.median(took)


def read_until(terminal: int, wanted: bytes) -> None:
    """Reads the screen, and answers the query that ends a client's probe, as any terminal does."""
    seen = b""
    while wanted not in seen:
        if not select.select([terminal], [], [], 60)[0]:
            sys.exit(f"{wanted!r} never appeared after {seen[-2000:]!r}")
        chunk = os.read(terminal, 1 << 16)
        if b"\x1b[c" in chunk:
            os.write(terminal, b"\x1b[?62c")
        seen += chunk


def row(world: World, measure: str, took: float, target: float | None = None, basis: str = "") -> None:
    verdict = "" if target is None else f"{target * 1000:.1f} ms, {'met' if took <= target else 'MISSED'}"
    print(f"| {measure} | {world.files:,} | {took * 1000:.1f} ms | {verdict} | {basis} |", flush=True)


def start(world: World) -> None:
    world.flow("work", WORKER)
    git, ours = [], []
    # Removing a large checkout takes minutes on some disks.
    for number in range(3 if world.files <= 10_000 else 1):
        other = str(world.root / "other")
        git.append(timed(lambda: world.run("git", "worktree", "add", "-q", "--detach", str(world.root / "other"))))
        world.tenon("stop")
        os.sync()
        began = time.time()
        world.start(f"start{number}", "work")
        world.wait(f"start{number}")
        ours.append(world.times(f"start{number}.began")[0] - began)
        # Only now, because a file system is slow to reuse what it has just freed.
        world.run("git", "worktree", "remove", other)
        world.discard(f"start{number}")
        os.sync()
    base = statistics.median(git)
    row(
        world,
        "`new` to the first role, server cold",
        statistics.median(ours),
        0.1 + 1.2 * base,
        f"`git worktree add` {base * 1000:.0f} ms",
    )


def handoff(world: World) -> None:
    world.flow("relay", WORKER, STEPS)
    world.start("relay", "relay")
    status = world.wait("relay")
    gaps = [
        began - ended for began, ended in zip(world.times("relay.began")[1:], world.times("relay.ended"), strict=False)
    ]
    base = timed(lambda: world.run("git", "status"), 9)
    row(
        world, "Handoff to the next role", statistics.median(gaps), 0.1 + 2 * base, f"`git status` {base * 1000:.0f} ms"
    )
    row(world, f"The same, worst of {len(gaps)}", max(gaps))
    row(world, "`diff`", timed(lambda: world.tenon("diff", "relay"), 9))
    row(world, "`approve`", timed(lambda: world.tenon("approve", "relay", "--tree", status["tree"])))
    world.wait("relay")
    row(world, "`land`", timed(lambda: world.tenon("land", "relay")))
    row(world, "`clean`", timed(lambda: world.tenon("clean")))


def processes(world: World) -> None:
    """Counts git's processes, through a wrapper that is first on the PATH."""
    wrapper, path = world.root / "bin/git", world.env["PATH"]
    put(wrapper, f'#!/bin/sh\necho >>"$OUT/git"\nexec {shutil.which("git")} "$@"\n')
    wrapper.chmod(0o755)
    world.env["PATH"] = f"{wrapper.parent}:{path}"
    world.flow("count", f'wc -l <"$OUT/git" >>"$OUT/counts"; echo $RANDOM >src/count.txt; {HANDOFF}', 3)
    world.start("count", "count")
    world.wait("count")
    world.env["PATH"] = path
    first, second, third = world.times("counts")
    print(f"| Git processes: for `new`; for a handoff | {world.files:,} | {first:.0f}; {third - second:.0f} | | |")
    world.discard("count")


def round_trips(world: World) -> None:
    """Timed inside a role, since only a role may call a tool."""
    commands = {
        "git": "git --version",
        "call": "tenon call issues",
        "hook": "tenon hook",
    }
    loops = "".join(
        f'began=$EPOCHREALTIME; {command} <"$OUT/input" >/dev/null || exit; echo $began $EPOCHREALTIME >>"$OUT/{name}.trips"; '
        for name, command in commands.items()
    )
    put(world.out / "input", "{}")
    world.flow("trips", f'for _ in $(seq 200); do {loops} done; touch "$OUT/trips"; sleep {PATIENCE}')
    with (world.config / "flows/trips.toml").open("a") as flow:
        flow.write("sees = ['issues']\n")
    world.start("trips", "trips")
    world.await_file("trips")

    def inside(name: str) -> float:
        times = world.times(f"{name}.trips")
        return statistics.median(ended - began for began, ended in zip(times[::2], times[1::2], strict=True))

    for name, measure in (("call", "`tenon call`"), ("hook", "A hook's round trip")):
        row(world, measure, inside(name), 3 * inside("git"), f"`git --version` {inside('git') * 1000:.2f} ms")
    base = timed(lambda: world.run("git", "--version"), 200)
    row(
        world,
        "`status`",
        timed(lambda: world.tenon("status", "trips"), 200),
        3 * base,
        f"`git --version` {base * 1000:.2f} ms",
    )
    world.discard("trips")


def typing(world: World) -> None:
    """A key's echo in a pane, while the same server takes snapshots and runs a gate that floods its log."""
    world.flow("churn", f'touch "$OUT/churning"; echo $RANDOM >src/churn.txt; {HANDOFF}', 30, "['busy']")
    with world.terminal("panes", "echo ready; cat") as terminal:
        read_until(terminal, b"ready")

        def echo(key: bytes) -> None:
            os.write(terminal, key)
            read_until(terminal, key)

        def echoes() -> float:
            took = []
            for key in "éñ" * 100:
                time.sleep(0.03)
                took.append(timed(lambda key=key: echo(key.encode())))  # type: ignore[misc]
            return statistics.median(took)

        idle = echoes()
        world.start("churn", "churn")
        world.await_file("churning")
        row(world, "Key echo beside snapshots and gates", echoes(), 2 * idle, f"idle {idle * 1000:.2f} ms")
    world.discard("churn")


def finish(world: World, task: str) -> Callable[[int], None]:
    """Takes a task to its commit. The result makes the repository hold so many copies of it."""
    world.flow("short", f"echo $RANDOM >src/short.txt; {HANDOFF}")
    world.start(task, "short")
    world.tenon("approve", task, "--tree", world.wait(task)["tree"])
    world.wait(task)
    tasks = world.state / "tasks"
    finished = (tasks / task / "journal.jsonl").read_text()

    def copies(count: int) -> None:
        for old in tasks.glob("old*"):
            shutil.rmtree(old)
        for number in range(count):
            put(tasks / f"old{number}/journal.jsonl", finished.replace(task, f"old{number}"))

    return copies


def history(world: World) -> None:
    """Journals of real tasks, copied and lengthened."""
    copies = finish(world, "pattern")
    world.flow("stuck", f'echo $EPOCHREALTIME >"$OUT/now"; mv "$OUT/now" "$OUT/stuck"; sleep {PATIENCE}')
    world.start("longest", "stuck")
    world.await_file("stuck")
    world.tenon("stop")

    def attach() -> None:
        with world.terminal() as terminal:
            read_until(terminal, b"longest")

    def measure(case: str) -> None:
        attaches, resumes = [], []
        for _ in range(3):
            attaches.append(timed(attach))
            world.tenon("stop")
            (world.out / "stuck").unlink()
            resumes.append(timed(lambda: world.tenon("resume", "longest")))
            world.await_file("stuck")
            world.tenon("stop")
        row(world, f"Attach with {case}, server cold", statistics.median(attaches), 0.3)
        row(world, f"`resume` with {case}, server cold", statistics.median(resumes), 0.3)

    copies(1000)
    measure("1,000 finished tasks")
    copies(0)

    journal = world.state / "tasks/longest/journal.jsonl"
    records = [json.loads(line) for line in journal.read_text().splitlines()]
    events = [event for record in records for event in record["events"] if isinstance(event, dict)]
    tree = next(event["prepared"]["tree"] for event in events if "prepared" in event)
    gated = {"gated": {"name": "busy", "tree": tree, "outcome": "green", "output": "test passed\n" * 5, "ms": 5}}
    phase = [event for event in events if "phase" in event][-1]
    with journal.open("a") as out:
        out.write((json.dumps({**records[-1], "events": [gated, phase]}) + "\n") * 50_000)
    measure("100,000 events")
    world.discard("longest")


def memory(world: World) -> None:
    """The server's resident memory after each hundred launches."""
    world.flow("many", f"echo $RANDOM >src/many.txt; seq 2000; {HANDOFF}", 25)
    sizes = []
    with world.terminal("panes", "echo ready; cat") as terminal:
        read_until(terminal, b"ready")
        server = json.loads(world.tenon("status", "--json"))["server_pid"]
        for number in range(1, 21):
            world.start(f"many{number}", "many")
            world.wait(f"many{number}")
            world.discard(f"many{number}")
            if number % 4 == 0:
                sizes.append(f"{int(world.run('ps', '-o', 'rss=', '-p', str(server))) / 1024:.1f}")
    print(f"| Server memory after 100, 200, ... 500 launches | {world.files:,} | {', '.join(sizes)} MiB | flat | |")


EVERY_SIZE = [start, handoff, round_trips, typing]
FIRST_SIZE = [processes, history, memory]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tenon", nargs="?", default="target/release/tenon", type=Path)
    parser.add_argument("--files", nargs="+", type=int, default=[1000, 100_000])
    parser.add_argument("--sandbox", default="auto")
    parser.add_argument("--only", nargs="+", choices=[it.__name__ for it in EVERY_SIZE + FIRST_SIZE])
    args = parser.parse_args()
    print("| Measure | Files | Tenon | Target | Beside |\n|---|---|---|---|---|")
    for files in args.files:
        # Not /tmp, which may be in memory, and which a sandbox replaces.
        with tempfile.TemporaryDirectory(prefix="tenon-bench-", dir="/var/tmp") as root:
            world = World(Path(root), args.tenon.resolve(), files, args.sandbox)
            try:
                for measure in EVERY_SIZE + (FIRST_SIZE if files == args.files[0] else []):
                    if not args.only or measure.__name__ in args.only:
                        measure(world)
                        world.tenon("stop")
            finally:
                world.tenon("stop")


if __name__ == "__main__":
    main()
