#!/usr/bin/env python3
"""What shell-guard adds to a command, in empty processes, and how fast it scrubs.

shell.py /abs/path/to/release
"""

from __future__ import annotations

import json
import random
import subprocess
import sys
from pathlib import Path

from fixture import API_KEY, Fixture, fixture, write_monorepo
from timing import Row, compare

LIMITS = {"scrubbed": 3, "confined": 8}
MIN_SPEED = 300


def wrapped(fx: Fixture, bin_dir: Path, command: str) -> list[str]:
    """The shell that Codex would start for the command, once the hook has rewritten it."""
    answer = fx.run([str(bin_dir / "shell-guard"), "--host", "codex"], fx.before("Bash", {"command": command}))
    return ["/bin/bash", "-c", json.loads(answer.stdout)["hookSpecificOutput"]["updatedInput"]["command"]]


def added_cost_is_within_limits(fx: Fixture, bin_dir: Path, place: str) -> bool:
    is_within = True
    for level, flag in (("scrubbed", "--no-confine"), ("confined", "--confine")):
        fx.run([str(bin_dir / "hookward"), "install", flag]).check_returncode()
        hook = [str(bin_dir / "shell-guard"), "--host", "codex"]
        rows = [
            Row("bare shell", fx, ["/bin/bash", "-c", "true"]),
            Row(level, fx, wrapped(fx, bin_dir, "true")),
            Row("the hook", fx, hook, fx.before("Bash", {"command": "true"})),
        ]
        ratios = compare(rows, 300)
        added = ratios[level] - ratios["bare shell"]
        print(f"{place}, {level}: adds {added:.2f} empty processes (limit {LIMITS[level]})\n", flush=True)
        is_within &= added <= LIMITS[level]
    return is_within


def scrub(fx: Fixture, bin_dir: Path, megabytes: int) -> tuple[float, float]:
    """Return the wrapper's own speed in MB per CPU-second, and its peak memory in MB."""
    copies = megabytes * 1_000_000 // (fx.project / "log.txt").stat().st_size + 1
    # The shell's parent is the wrapper, whose figures the kernel gives without those of `cat`.
    command = f"cat{' log.txt' * copies}; cat /proc/$PPID/stat /proc/$PPID/status > usage.txt"
    argv = wrapped(fx, bin_dir, command)
    subprocess.run(argv, cwd=fx.project, env=fx.env(), stdout=subprocess.DEVNULL, check=True)
    stat, status = (fx.project / "usage.txt").read_text().split("\n", 1)
    ticks = sum(map(int, stat.rpartition(")")[2].split()[11:13]))
    peak = int(status.partition("VmHWM:")[2].split()[0]) / 1024
    return copies * (fx.project / "log.txt").stat().st_size / 1e6 / (ticks / 100), peak


def main() -> int:
    bin_dir, numbers = Path(sys.argv[1]).resolve(), random.Random(1)
    lines = (
        f"12:00:{n % 60:02} INFO GET /api/items/{numbers.getrandbits(40):x} 200 {n % 97} ms\n" for n in range(200_000)
    )
    with fixture() as fx:
        is_fast = added_cost_is_within_limits(fx, bin_dir, "a small repository")
        (fx.project / "log.txt").write_text("".join(lines) + API_KEY + "\n")
        fx.run([str(bin_dir / "hookward"), "install", "--no-confine"]).check_returncode()
        (_, early_peak), (speed, peak) = scrub(fx, bin_dir, 100), scrub(fx, bin_dir, 2000)
        print(f"scrubbing 2 GB: {speed:.0f} MB per CPU-second (limit {MIN_SPEED})")
        print(f"memory: {early_peak:.1f} MB for 100 MB of output, and {peak:.1f} MB for 2 GB\n", flush=True)
        write_monorepo(fx)
        is_fast &= added_cost_is_within_limits(fx, bin_dir, "200,000 files")
    return int(not is_fast or speed < MIN_SPEED or peak > early_peak + 1)


if __name__ == "__main__":
    sys.exit(main())
