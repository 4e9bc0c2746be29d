#!/usr/bin/env python3
"""Regenerates docs/images/ by playing `tenon demo` in tmux and drawing what tmux shows.

Usage: scripts/pictures.py [PATH-TO-TENON]. Needs tmux and rsvg-convert.
"""

import html
import os
import re
import subprocess
import sys
import tempfile
import time
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 19, 12
FRONT, BACK = "#d1d7e0", "#171b22"
ANSI = ["#22272e", "#f47067", "#6bc46d", "#e3b341", "#6cb6ff", "#dcbdfb", "#56d4dd", "#d1d7e0"]
# Fonts leave gaps between these, so they are drawn: the arms that each has, and their thickness.
RULES = {"─": "lr1", "━": "lr2", "│": "ud1", "┬": "lrd1", "├": "udr1", "┤": "udl1", "┼": "udlr1"}
RULES |= {"╭": "dr1", "╮": "dl1", "╰": "ur1", "╯": "ul1"}
BLOCKS = {"█": (1.0, 1.0), "▓": (1.0, 0.75), "▒": (1.0, 0.5), "░": (1.0, 0.25), "▌": (0.4, 1.0)}


@dataclass(frozen=True)
class Pen:
    front: str | None = None
    back: str | None = None
    modes: frozenset[int] = frozenset()


def indexed(number: int) -> str:
    if number < 16:
        return ANSI[number % 8]
    if number >= 232:
        return "#" + f"{8 + (number - 232) * 10:02x}" * 3
    levels = ((number - 16) // 6**place % 6 for place in (2, 1, 0))
    return "#" + "".join(f"{level and 55 + level * 40:02x}" for level in levels)


def restyled(pen: Pen, codes: Iterator[int]) -> Pen:
    for code in codes:
        colour = None
        if code in (38, 48):
            colour = indexed(next(codes)) if next(codes) == 5 else "#" + "".join(f"{next(codes):02x}" for _ in "rgb")
        elif code >= 30 and code % 10 < 8:
            colour = ANSI[code % 10]
        if code == 0:
            pen = Pen()
        elif code < 10:
            pen = replace(pen, modes=pen.modes | {code})
        elif code < 30:
            pen = replace(pen, modes=pen.modes - ({1, 2} if code == 22 else {code - 20}))
        else:
            pen = replace(pen, front=colour) if code // 10 in (3, 9) else replace(pen, back=colour)
    return pen


def glyph(character: str, x: int, y: int, colour: str, modes: frozenset[int]) -> str:
    if character in RULES:
        middle = f"M{x + 4.5} {y + 9.5}"
        arms = {"l": "h-4.5", "r": "h4.5", "u": "v-9.5", "d": "v9.5"}
        path = "".join(middle + arms[arm] for arm in RULES[character][:-1])
        return f'<path d="{path}" stroke="{colour}" stroke-width="{RULES[character][-1]}"/>'
    if character in BLOCKS:
        share, opacity = BLOCKS[character]
        size = f'width="{CELL_WIDTH * share}" height="{CELL_HEIGHT}"'
        return f'<rect x="{x}" y="{y}" {size} fill="{colour}" opacity="{opacity}"/>'
    looks = {1: 'font-weight="bold"', 2: 'opacity="0.6"', 3: 'font-style="italic"', 4: 'text-decoration="underline"'}
    look = " ".join(looks[mode] for mode in modes if mode in looks)
    return f'<text x="{x}" y="{y + 14}" fill="{colour}" {look}>{html.escape(character)}</text>'


def draw(capture: str, columns: int, rows: int, path: Path) -> None:
    """Draws the output of `tmux capture-pane -e -N` as a PNG."""
    backs, fronts, pen = [], [], Pen()
    for row, line in enumerate(capture.split("\n")):
        x, y = MARGIN, MARGIN + row * CELL_HEIGHT
        for codes, character in re.findall(r"\x1b\[([\d;]*)m|(.)", line):
            if not character:
                pen = restyled(pen, (int(code or 0) for code in codes.split(";")))
                continue
            width = CELL_WIDTH * (2 if unicodedata.east_asian_width(character) in "WF" else 1)
            front, back = pen.front or FRONT, pen.back or BACK
            if 7 in pen.modes:
                front, back = back, front
            if back != BACK:
                backs.append(f'<rect x="{x}" y="{y}" width="{width}" height="{CELL_HEIGHT}" fill="{back}"/>')
            if character != " ":
                fronts.append(glyph(character, x, y, front, pen.modes))
            x += width
    size = f'width="{columns * CELL_WIDTH + 2 * MARGIN}" height="{rows * CELL_HEIGHT + 2 * MARGIN}"'
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="DejaVu Sans Mono, monospace" font-size="15">'
        f'<rect {size} rx="8" fill="{BACK}"/>{"".join(backs + fronts)}</svg>'
    )
    subprocess.run(["rsvg-convert", "--zoom=2", "--output", path], input=svg.encode(), check=True)


class Session:
    """A command in a tmux of its own."""

    def __init__(self, socket: Path) -> None:
        self.socket = socket

    def tmux(self, *arguments: str) -> str:
        command = ["tmux", "-u", "-f", "/dev/null", "-S", str(self.socket), *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def wait_for(self, pattern: str) -> None:
        deadline = time.monotonic() + 180
        while not re.search(pattern, screen := self.tmux("capture-pane", "-p"), re.DOTALL):
            if time.monotonic() > deadline:
                sys.exit(f"the screen never showed {pattern!r}:\n{screen}")
            time.sleep(0.1)

    def picture(self, path: Path) -> None:
        columns, rows = map(int, self.tmux("display", "-p", "#{pane_width} #{pane_height}").split())
        draw(self.tmux("capture-pane", "-p", "-e", "-N"), columns, rows, path)


def main() -> None:
    if len(sys.argv) == 1:
        subprocess.run(["cargo", "build", "--quiet"], cwd=ROOT, check=True)
    tenon = Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "target/debug/tenon").resolve()
    images = ROOT / "docs/images"
    images.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir="/var/tmp") as home:
        session = Session(Path(home) / "tmux")
        variables = f"HOME={home} LANG=C.UTF-8 TERM=tmux-256color COLORTERM=truecolor"
        demo = ["env", "-i", f"PATH={os.environ['PATH']}", *variables.split(), str(tenon), "demo"]
        session.tmux("new-session", "-d", "-x", "120", "-y", "35", *demo)
        try:
            play(session, images)
        finally:
            session.tmux("kill-server")


def play(session: Session, images: Path) -> None:
    session.wait_for("Scripted stand-in")
    session.tmux("send-keys", "=", "grid", "Enter")
    session.wait_for("The threshold and the rate")
    session.picture(images / "live.png")
    session.wait_for("Enter review and sign off")
    session.tmux("resize-window", "-x", "100", "-y", "32", ";", "send-keys", "Enter")
    session.wait_for(r"Sign-off.*DISCOUNT_PERCENT")
    # The syntax colours follow the text.
    time.sleep(3)
    session.picture(images / "sign-off.png")


if __name__ == "__main__":
    main()
