"""A running multiplexer, the 200x50 terminal that shows it, and the link between the two."""

import contextlib
import mmap
import os
import re
import select
import signal
import subprocess
import tempfile
import termios
import time
import uuid
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from peers import ADAPTERS, require
from workloads import READY

COLUMNS, ROWS = 200, 50
QUERIES = {  # what follows ESC in a query, and in its reply
    rb"\[0?c": rb"[?62;22c",
    rb"\[>0?c": rb"[>1;10;0c",
    rb"\[5n": rb"[0n",
    rb"\[6n": rb"[1;1R",
    rb"\[14t": rb"[4;800;1600t",
    rb"\[16t": rb"[6;16;8t",
    rb"\[18t": b"[8;%d;%dt" % (ROWS, COLUMNS),
    rb"\[\?2026\$p": rb"[?2026;2$y",
    rb"\]11;\?": b"]11;rgb:0000/0000/0000\x1b\\\\",
    rb"\](?P<slot>1[02]|4;\d+);\?": b"]\\g<slot>;rgb:cccc/cccc/cccc\x1b\\\\",
}
ANY_QUERY = re.compile(b"\x1b(?:" + b"|".join(QUERIES) + b")")
now = time.perf_counter


@dataclass(frozen=True)
class Run:
    """One peer, and how hard to work it."""

    kind: str
    exe: str
    scratch: Path
    seconds: float
    megabytes: int


@dataclass(frozen=True)
class Link:
    """What lies between the multiplexer and the terminal."""

    bytes_per_second: int = 0  # 0 is no limit; it applies once the gate opens
    round_trip: float = 0.0
    inside_tmux: bool = False


LOCAL = Link()


@dataclass(frozen=True)
class Usage:
    """Of the multiplexer's own processes, never of the workloads."""

    cpu_seconds: float
    switches: int
    megabytes: float
    own_megabytes: float  # the part that no file backs


class Session:
    def __init__(self, run: Run, commands: list[str], link: Link) -> None:
        self.run, self.link, self.home = run, link, Path(tempfile.mkdtemp(dir=run.scratch, prefix=""))
        self.received, self.tail, self.rate, self.link_free = 0, b"", 0, 0.0
        self.log: list[bytes] | None = None
        self.on_the_way: deque[tuple[float, bytes]] = deque()
        self.panes = [str(self.home / f"pane{i}") for i in range(len(commands))]
        for script, command in zip(self.panes, commands, strict=True):  # scripts keep markers out of titles
            Path(script).write_text(f"#!/bin/sh\n{command}\n", encoding="utf-8")
            os.chmod(script, 0o700)
        os.mkfifo(self.home / "gate")
        self.gate = os.open(self.home / "gate", os.O_RDWR)
        private = ["HOME", "TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_RUNTIME_DIR"]
        self.env = dict.fromkeys(private, str(self.home)) | {
            "PATH": os.environ["PATH"],
            "TERM": "xterm-256color",
            "LANG": "C.UTF-8",
            "SHELL": "/bin/sh",
            "XDG_CACHE_HOME": str(run.scratch / "cache"),
            "BENCH_GATE": str(self.home / "gate"),
            "BENCH_ID": uuid.uuid4().hex,
        }
        argv = ADAPTERS[run.kind](run.exe, self.home, self.panes)
        if link.inside_tmux:
            escaped = [r"\;" if word == ";" else word for word in argv]
            argv = [*self.outer_tmux(), "-u", "-f", os.devnull, "new-session", "env", "-u", "TMUX", *escaped]
        self.fd, slave = os.openpty()
        termios.tcsetwinsize(slave, (ROWS, COLUMNS))
        stamp = memoryview(mmap.mmap(-1, 8)).cast("q")  # shared with the child, to time from its exec

        def before_exec() -> None:
            os.login_tty(slave)
            stamp[0] = time.perf_counter_ns()

        self.client = subprocess.Popen(argv, env=self.env, cwd=self.home, preexec_fn=before_exec)  # noqa: PLW1509
        self.started = stamp[0] / 1e9
        os.close(slave)

    def outer_tmux(self) -> list[str]:
        return [require("tmux"), "-S", str(self.home / "outer.sock")]

    def send(self, data: bytes) -> None:
        """Types or answers. The whole round trip is spent on this leg, which looks the same from both ends."""
        if self.link.round_trip:
            self.on_the_way.append((now() + self.link.round_trip, data))
        else:
            os.write(self.fd, data)

    def pump(self, seconds: float, wanted: set[bytes] | None = None) -> bool:
        """Is the terminal for `seconds`, or until every wanted marker has been seen (then True)."""
        deadline = now() + seconds
        while (left := deadline - now()) > 0:
            while self.on_the_way and self.on_the_way[0][0] <= now():
                os.write(self.fd, self.on_the_way.popleft()[1])
            if self.on_the_way:
                left = max(0.0, min(left, self.on_the_way[0][0] - now()))
            if (busy := self.link_free - now()) > 0:
                time.sleep(min(busy, left))
            elif select.select([self.fd], [], [], left)[0]:
                data = self.read()
                if wanted and not (wanted := {marker for marker in wanted if marker not in data}):
                    return True
        return False

    def read(self) -> bytes:
        """Reads once and answers queries. Gives what came, after the last few bytes of the read before."""
        chunk = os.read(self.fd, 500 if self.rate else 1 << 16)
        if self.rate:
            self.link_free = max(self.link_free, now() - 0.002) + len(chunk) / self.rate
        data, old = self.tail + chunk, len(self.tail)
        self.tail, self.received = data[-16:], self.received + len(chunk)
        if self.log is not None:
            self.log.append(chunk)
        for query in ANY_QUERY.finditer(data) if self.run.kind != "direct" else ():
            for pattern, reply in QUERIES.items() if query.end() > old else ():
                if match := re.fullmatch(pattern, query[0][1:]):
                    self.send(b"\x1b" + match.expand(reply))
        return data

    def expect(self, base: int, seconds: float) -> None:
        """Waits for one marker from every pane."""
        if not self.pump(seconds, {chr(base + i).encode() for i in range(len(self.panes))}):
            raise TimeoutError(f"marker U+{base:X} not shown within {seconds} s")

    def go(self) -> None:
        self.rate = self.link.bytes_per_second
        os.write(self.gate, b"\n" * len(self.panes))

    def pids(self) -> list[int]:
        """The processes that carry this session's id and run the peer's executable."""
        marker, name, found = self.env["BENCH_ID"].encode(), Path(self.run.exe).resolve().name, []
        for proc in Path("/proc").glob("[0-9]*") if self.run.kind != "direct" else ():
            with contextlib.suppress(OSError):
                if (proc / "exe").readlink().name == name and marker in (proc / "environ").read_bytes():
                    found.append(int(proc.name))
        return found

    def usage(self) -> Usage:
        cpu, switches, pss, own, pids = 0.0, 0, 0.0, 0.0, self.pids()
        if not pids and self.run.kind != "direct":
            raise ProcessLookupError(f"no process runs {self.run.exe}")
        for pid in pids:
            proc = Path(f"/proc/{pid}")
            with contextlib.suppress(OSError):
                reaped = (proc / "stat").read_text().rpartition(")")[2].split()[13:15]
                cpu += time.clock_gettime(~pid << 3 | 2)  # clock_getcpuclockid(pid), which counts nanoseconds
                cpu += sum(map(int, reaped)) / os.sysconf("SC_CLK_TCK")
                kilobytes = dict(re.findall(r"(\w+): +(\d+) kB", (proc / "smaps_rollup").read_text()))
                pss += int(kilobytes["Pss"]) * 1024 / 1e6
                own += int(kilobytes["Pss_Anon"]) * 1024 / 1e6
                for status in proc.glob("task/*/status"):
                    switches += sum(map(int, re.findall(r"ctxt_switches:\s+(\d+)", status.read_text())))
        return Usage(cpu, switches, pss, own)

    def close(self) -> None:
        if self.link.inside_tmux:
            subprocess.run([*self.outer_tmux(), "kill-server"], capture_output=True, check=False)
        while pids := self.pids():  # the workloads end when their PTYs hang up
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.02)
        os.close(self.fd)
        os.close(self.gate)
        self.client.kill()
        self.client.wait()


@contextlib.contextmanager
def launch(run: Run, commands: list[str], link: Link = LOCAL, settle: float = 0.4) -> Iterator[Session]:
    with contextlib.closing(Session(run, commands, link)) as session:
        session.expect(READY, 20)
        session.pump(settle)
        yield session
