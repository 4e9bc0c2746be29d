"""What is measured. Lower is better, but for "(check)" metrics, which show that no work was dodged."""

import os
import random
from collections.abc import Callable

from peers import HISTORY
from session import LOCAL, Link, Run, Session, launch, now
from workloads import DONE, TICK, TICKS, cat, command, text

Samples = dict[str, list[float]]

SLOW = Link(bytes_per_second=100_000)
FAR = Link(round_trip=0.15)
SLOW_AND_FAR = Link(bytes_per_second=100_000, round_trip=0.15)
IN_TMUX = Link(inside_tmux=True)


def start(run: Run) -> Samples:
    times = []
    for _ in range(1 + int(run.seconds * 2)):
        with launch(run, [cat(os.devnull, 0)], settle=0) as session:
            times.append((now() - session.started) * 1e3)
    return {"ms": times[1:]}  # the first start fills caches


def typing(run: Run, link: Link, flooded: bool = True) -> Samples:
    with launch(run, [command("echo", 0), command("flood", 1)][: 1 + flooded], link) as session:
        session.go()
        session.pump(1.0 if link.bytes_per_second else 0.3)
        count, rng = session.home / "gate.count", random.Random(2)
        times: list[float] = []
        began, before = now(), count.stat().st_size if flooded else 0
        while now() - began < run.seconds * 1.5 and len(times) < TICKS:
            marker, sent = chr(TICK + len(times)).encode(), now()
            session.send(b"a")
            session.pump(run.seconds * 2, {marker})  # a key that never shows counts as this time-out
            times.append((now() - sent) * 1e3)
            session.pump(rng.uniform(0.02, 0.045))  # never in step with a frame timer
        result = {"p50 ms": times, "p99 ms": times}
        if flooded:
            result["flood MB/s (check)"] = [(count.stat().st_size - before) / (now() - began) / 1e6]
        return result


def flood(run: Run) -> Samples:
    result: Samples = {}
    for kind in ("plain", "colour", "cjk"):
        if not (file := run.scratch / kind).exists():
            block, size = text(kind, 5000).encode(), run.megabytes * 10**6
            data = block * (size // len(block) + 1)
            file.write_bytes(data[: data.rindex(b"\n", 0, size) + 1])
        with launch(run, [cat(file, 0)]) as session:
            before, received, began = session.usage(), session.received, now()
            session.go()
            session.expect(DONE, 120)
            result[f"{kind} wall s"] = [now() - began]
            result[f"{kind} sent KB"] = [(session.received - received) / 1e3]
            if run.kind != "direct":
                result[f"{kind} CPU s"] = [session.usage().cpu_seconds - before.cpu_seconds]
    return result


def watch(session: Session) -> Samples:
    before, received, began = session.usage(), session.received, now()
    session.pump(session.run.seconds)
    after, took = session.usage(), now() - began
    return {
        "CPU %": [(after.cpu_seconds - before.cpu_seconds) / took * 100],
        "wake-ups/s": [(after.switches - before.switches) / took],
        "sent KB/s": [(session.received - received) / took / 1e3],
    }


def agents(run: Run, link: Link) -> Samples:
    with launch(run, [command("agent", i) for i in range(8)], link) as session:
        session.go()
        session.pump(0.5)
        session.log = []
        cost = watch(session)
        shown = {c for c in b"".join(session.log).decode(errors="ignore") if TICK <= ord(c) < TICK + TICKS}
        return (cost if link == LOCAL else {}) | {"frames/s (check)": [len(shown) / run.seconds]}


def idle(run: Run) -> Samples:
    with launch(run, [cat(os.devnull, i) for i in range(8)], settle=max(1.5, run.seconds * 0.6)) as session:
        return watch(session)


def memory(run: Run) -> Samples:
    (file := run.scratch / "history").write_text(text("plain", HISTORY, width=48))  # never wraps
    with launch(run, [cat(file, i) for i in range(8)]) as session:
        empty = session.usage()
        session.go()
        session.expect(DONE, 60)
        session.pump(run.seconds * 0.4)
        result: Samples = {}
        for name, usage in (("empty", empty), ("scrollback", session.usage())):
            result |= {f"{name} PSS MB": [usage.megabytes], f"{name} anonymous MB": [usage.own_megabytes]}
        return result


SCENARIOS: dict[str, Callable[[Run], Samples]] = {
    "start": start,
    "echo": lambda run: typing(run, LOCAL, flooded=False),
    "echo-flood": lambda run: typing(run, LOCAL),
    "flood": flood,
    "agents": lambda run: agents(run, LOCAL),
    "idle": idle,
    "memory": memory,
    "slow-link": lambda run: typing(run, SLOW),
    "far-link": lambda run: typing(run, SLOW_AND_FAR),
    "far-agents": lambda run: agents(run, FAR),
    "in-tmux": lambda run: typing(run, IN_TMUX),
    "in-tmux-agents": lambda run: agents(run, IN_TMUX),
}
ONE_PANE = ("start", "echo", "flood")  # those in which `direct` makes sense
