#!/usr/bin/env python3
"""Times the role tools, and the commands that `supervisor.py` leaves out, at a usual size and at ten times it.

usage: benches/commands.py [TENON]

The usual size is 2,000 files, a change to 100 of them, 100 findings, 100 finished tasks and a plan of 40 KB.
Whatever can be repeated is a median. The result is a Markdown table, in milliseconds.
"""

import argparse
import functools
import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from supervisor import HANDOFF, PATIENCE, World, finish, put, timed

SCALES = (1, 10)
CLIS = ("claude", "codex", "gemini", "kimi", "opencode")
WORDS = ["cart", "total", "refund", "index", "retry", "장바구니", "latency", "schema", "überlauf", "token", "of", "the"]
Figures = dict[str, float]


def prose(words: int) -> str:
    return " ".join(random.choices(WORDS, k=words))


def findings(count: int) -> list[dict[str, object]]:
    return [{"title": prose(8), "path": f"src/{n}/0.txt", "line": n + 1, "repro": prose(60)} for n in range(count)]


def over_call(tool: str, arguments: object) -> Any:
    done = subprocess.run(
        ["tenon", "call", tool], input=json.dumps(arguments).encode(), stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout)


def over_mcp() -> Callable[[str, object], Any]:
    server = subprocess.Popen(["tenon", "mcp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def ask(method: str, params: object) -> Any:
        assert server.stdin and server.stdout
        server.stdin.write(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n")
        server.stdin.flush()
        return json.loads(server.stdout.readline())["result"]

    client = {"name": "bench", "version": "1"}
    ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
    return lambda tool, arguments: json.loads(
        ask("tools/call", {"name": tool, "arguments": arguments})["content"][0]["text"]
    )


def be_the_lead(scale: int) -> None:
    """Runs as a role, since only a role may call a tool. The figures include Python's own JSON work."""
    figures: Figures = {}
    ways = {"`tenon call`": over_call, "MCP": over_mcp()}
    added = findings(100 * scale)
    figures["`triage` that adds the findings"] = timed(lambda: over_call("triage", {"add": added}))
    entry = over_call("memory_search", {"query": "short"})["results"][0]["id"]
    issues = iter(range(1, len(added) + 1))
    calls: dict[str, Callable[[], object]] = {
        "issues": dict,
        "triage": lambda: {"close": [{"id": f"I{next(issues)}", "why": "Mended."}]},
        "memory_search": lambda: {"query": "short"},
        "memory_read": lambda: {"id": entry},
    }
    for tool, arguments in calls.items():
        for way, call in ways.items():
            figures[f"`{tool}` by {way}"] = timed(lambda: call(tool, arguments()), 9)  # noqa: B023
    over_call("triage", {"close": [{"id": f"I{number}", "why": "Mended."} for number in issues]})
    handoff = {"verdict": "pass", "summary": "Planned.", "artifact": prose(6000 * scale)}
    figures["`handoff` of the plan"] = timed(lambda: ways["MCP"]("handoff", handoff))
    put(Path(os.environ["OUT"], "figures"), json.dumps(figures))


def time_each(world: World, commands: str, runs: int) -> Figures:
    return {f"`{it}`": timed(functools.partial(world.tenon, *shlex.split(it)), runs) for it in commands.split(",")}


def looking(world: World, scale: int) -> Figures:
    """With no server."""
    finish(world, "sample")(100 * scale)
    world.tenon("land", "sample")
    world.tenon("stop")
    world.run("git", "init", "-q", "--bare", str(world.root / "team.git"))
    figures = time_each(world, "memory ingest,memory sync --yes ../team.git", 1)
    tasks = "status,log sample,issues sample,show sample,prompt sample 1,report,report --csv,clean -n,brief replay"
    entry = json.loads(world.tenon("memory", "search", "short", "--json"))[0]["id"]
    memory = "why src/short.txt:1,memory search short"
    others = "check,doctor,paths,defaults,schema flow,completions zsh,man,sandbox -- true"
    figures |= time_each(world, f"{tasks},{memory},memory read {entry},{others}", 5)
    return figures | time_each(world, f"memory forget {entry}", 1)


def role_tools(world: World, scale: int) -> Figures:
    world.flow("lead", shlex.join([sys.executable, str(Path(__file__).resolve()), "--lead", str(scale)]))
    put(world.config / "flows/lead.toml", "lead = 'lead'\n[[step]]\nid = 'plan'\nrole = 'lead'\nsees = ['memory']\n")
    world.start("tools", "lead")
    world.wait("tools")
    return dict(json.loads((world.out / "figures").read_text()))


def steering(world: World, scale: int) -> Figures:
    """Each command in a state that it answers."""
    edit = f'for n in $(seq 0 {4 * scale - 1}); do sed -i "s/line/$RANDOM/" src/$n/*; done'
    blocked = HANDOFF.replace("pass", "blocked")
    world.flow("edit", f'{edit}; if [ -e "$OUT/block" ]; then {blocked}; else {HANDOFF}; fi')
    # As in `supervisor.py`, a role works for longer than the second in which git distrusts a new checkout.
    world.flow("idle", f'sleep 1.5; {edit}; touch "$OUT/$TENON_TASK"; sleep {PATIENCE}')
    figures: Figures = {}

    def answer(*commands: str, task: str = "a") -> None:
        for command in commands:
            world.tenon("wait", task, "--timeout", str(PATIENCE))
            figures.update(time_each(world, command, 1))

    world.start("b", "edit")
    world.start("a", "edit")
    world.wait("b")
    answer("diff a", "compare a b", "triage a --add Slow", "reject a -m Again", "send a s0 -m Again")
    world.wait("a")
    put(world.out / "block", "")
    answer("reject a -m Again", "retry a", "accept a")
    (world.out / "block").unlink()

    put(world.config / "flows/broken.toml", "lead = 'idle'\n[[step]]\nid = 's0'\nrole = 'edit'\ngates = ['broken']\n")
    put(world.repo / ".tenon/config.toml", "[gates.broken]\nrun = 'no-such-program'\n")
    world.start("d", "broken")
    answer("waive d broken -m Later", "talk d", task="d")
    world.tenon("abort", "d")
    put(world.config / "agents/rival.toml", "extends = 'edit'\n")
    rivals = world.tenon("new", "Compete", "--id", "e", "--flow", "edit", "--compare", "edit,rival").split()
    for rival in rivals:
        world.wait(rival)
    figures |= time_each(world, f"adopt {rivals[0]}", 1)

    world.start("c", "idle")
    for command in ("amend c -m Other", "allow c docs/", "pause c,resume c", "abort c"):
        world.await_file("c")
        if command.startswith(("amend", "pause")):
            (world.out / "c").unlink()
        figures |= time_each(world, command, 1)
    figures |= time_each(world, "stop", 1)
    world.run("git", "rm", "-rqf", ".tenon")
    return figures | time_each(world, "init", 1)


def measure(tenon: Path, scale: int) -> Figures:
    with tempfile.TemporaryDirectory(prefix="tenon-bench-", dir="/var/tmp") as root:
        world = World(Path(root), tenon, 2000 * scale, "auto")
        # `doctor` would run any agent CLI that it finds.
        folders = [it for it in os.get_exec_path() if not any(Path(it, cli).exists() for cli in CLIS)]
        world.env["PATH"] = os.pathsep.join(folders)
        try:
            return looking(world, scale) | role_tools(world, scale) | steering(world, scale)
        finally:
            world.tenon("stop")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tenon", nargs="?", default="target/release/tenon", type=Path)
    parser.add_argument("--lead", type=int, help=argparse.SUPPRESS)
    args = parser.parse_args()
    random.seed(1)
    if args.lead:
        return be_the_lead(args.lead)
    usual, large = (measure(args.tenon.resolve(), scale) for scale in SCALES)
    print("| Measure | Usual | Ten times |\n|---|--:|--:|")
    for (name, took), took_large in zip(usual.items(), large.values(), strict=True):
        print(f"| {name} | {took * 1000:.1f} | {took_large * 1000:.1f} |")


if __name__ == "__main__":
    main()
