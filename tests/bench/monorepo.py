#!/usr/bin/env python3
"""What the hooks cost in a repository of 200,000 files, as ratios to one `find` over it.

monorepo.py /abs/path/to/release
"""

from __future__ import annotations

import sys
from pathlib import Path

from fixture import fixture, write_monorepo
from timing import Row, compare

HOOKS = ("protect-files", "write-guard", "output-guard", "access-logger")
COMMANDS = (
    "git status",
    "git add -A",
    "grep -rn TODO packages",
    "wc -l packages/**/*.ts",
    "find packages -name '*.ts' | xargs grep -l TODO",
)


def main() -> int:
    bin_dir = Path(sys.argv[1]).resolve()
    with fixture() as fx:
        write_monorepo(fx)
        rows = [Row("find", fx, ["find", ".", "-name", "absent"])]
        for command in COMMANDS:
            call = {"tool_name": "Bash", "tool_input": {"command": command}}
            before = fx.event("PreToolUse", "claude", **call)
            after = fx.event("PostToolUse", "claude", **call, tool_response={"stdout": "Nothing to report.\n"})
            for hook, event in zip(HOOKS, (before, before, after, after), strict=True):
                rows.append(Row(f"{hook}, {command}", fx, [str(bin_dir / hook), "--host", "claude"], event))
        ratios = compare(rows, 7)
    for command in COMMANDS:
        print(f"all hooks, {command}: {sum(ratios[f'{hook}, {command}'] for hook in HOOKS) / ratios['find']:.2f}x find")
    return int(float("inf") in ratios.values())


if __name__ == "__main__":
    sys.exit(main())
