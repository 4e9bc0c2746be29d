"""What runs inside the panes.

A marker is one rare one-column character, never reused, so a renderer can neither split nor skip it.
"""

import itertools
import os
import random
import shlex
import sys
import time
import tty
from pathlib import Path

READY, DONE, TICK, TICKS = 0x13A0, 0x13C0, 0x1401, 600  # Cherokee and Canadian syllabics


def text(kind: str, lines: int, width: int = 90) -> str:
    """Repeatable lines of words, each at most `width` columns: plain, colour or cjk."""
    rng, out = random.Random(1), []
    letters = [chr(0x4E00 + i) for i in range(2000)] if kind == "cjk" else list("etaoinshrdlucmfwyp")
    words = ["".join(rng.choices(letters, k=rng.randint(2, 8))) for _ in range(2000)]
    for _ in range(lines):
        room, line = rng.randint(width // 2, width), []
        while (room := room - len(word := rng.choice(words)) * (2 if kind == "cjk" else 1) - 1) >= 0:
            line.append(f"\x1b[38;5;{rng.randrange(256)}m{word}\x1b[0m" if kind == "colour" else word)
        out.append(" ".join(line) + "\n")
    return "".join(out)


def command(kind: str, index: int) -> str:
    """The shell command for an `echo`, `flood` or `agent` pane."""
    return "exec " + shlex.join([sys.executable, str(Path(__file__).resolve()), kind, str(index)])


def cat(file: Path | str, index: int) -> str:
    """The shell command for a pane that prints a file once the gate opens."""
    return (
        f'echo {chr(READY + index)}; read go <"$BENCH_GATE"; '
        f"cat {shlex.quote(str(file))}; echo {chr(DONE + index)}; exec cat"
    )


def emit(data: str) -> None:
    sys.stdout.buffer.write(data.encode())
    sys.stdout.buffer.flush()


def agent(index: int, lines: list[str]) -> None:
    """Draws as Ink does, 30 times a second: erase 12 status lines upwards, add any log line, redraw."""
    start = time.perf_counter() + index / 240
    for n in itertools.count():
        spinner = chr(TICK + n % TICKS) if index == 0 else "|/-\\"[n % 4]
        erase = "\x1b[2K\x1b[1A" * 12 + "\x1b[2K\x1b[G" if n else ""
        log = lines[(n + index) % 1000][:44] + "\n" if n % 6 == 0 else ""
        tasks = "".join(f"\x1b[32m*\x1b[39m \x1b[2m{line[:40]}\x1b[22m\n" for line in lines[:11])
        emit(f"{erase}{log}\x1b[38;5;174m{spinner} Working\x1b[39m ({n // 30}s, {n * 7} tokens)\n{tasks}")
        time.sleep(max(0.0, start + (n + 1) / 30 - time.perf_counter()))


def work(kind: str, index: int) -> None:
    """Shows the pane's READY marker, waits for the gate, then works until the PTY hangs up."""
    block = "" if kind == "echo" else text("plain", 1000)
    if kind == "echo":
        tty.setraw(0)
    emit(chr(READY + index) + "\r\n")
    with open(os.environ["BENCH_GATE"], "rb", buffering=0) as gate:
        gate.read(1)
    if kind == "echo":
        for n in itertools.takewhile(lambda _: os.read(0, 1), range(TICKS)):
            emit(chr(TICK + n))
    elif kind == "flood":
        with open(os.environ["BENCH_GATE"] + ".count", "wb") as count:  # its size is the bytes written
            for n in itertools.count(1):
                emit(block)
                count.truncate(n * len(block))
    else:
        agent(index, block.splitlines())


if __name__ == "__main__":
    work(sys.argv[1], int(sys.argv[2]))
