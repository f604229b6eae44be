#!/usr/bin/env python3
"""Time the store at several sizes, beside SQLite's FTS5 on the same records.

    store.py /abs/path/to/release [SIZE...]

Records are 24 words, drawn by Zipf's law from 30,000 made-up ones, in ten scopes.
"""

from __future__ import annotations

import itertools
import json
import random
import shutil
import sqlite3
import string
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from fixture import Fixture, fixture, noise
from timing import Row, compare, peak_megabytes, within_limits

WORDS = [noise(f"word{n}", 3 + n % 7, string.ascii_lowercase) for n in range(30_000)]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))
# Each of the rare ones is in about 2.5% of the records, and each of the common ones in over half.
QUERIES = {"rare words": WORDS[86:89], "common words": WORDS[:3]}


def texts(count: int) -> Iterator[str]:
    chooser = random.Random(count)
    return (" ".join(chooser.choices(WORDS, cum_weights=WEIGHTS, k=24)) for _ in range(count))


def load_fts5(source: Path, file: Path) -> float:
    """Seconds, without the parsing of JSON."""
    rows = [(json.loads(line)["text"],) for line in source.open()]
    file.unlink(missing_ok=True)
    began = time.perf_counter()
    with sqlite3.connect(file) as database:
        database.execute("pragma journal_mode = wal")
        database.execute("create virtual table t using fts5(text, tokenize=porter)")
        database.executemany("insert into t values (?)", rows)
    database.close()
    return time.perf_counter() - began


def load_store(fx: Fixture, store: list[str], index: str, source: Path) -> tuple[float, float]:
    """Seconds and peak megabytes."""
    shutil.rmtree(fx.home / index, ignore_errors=True)
    fx.run([*store, "init", "--index", index]).check_returncode()
    began = time.perf_counter()
    memory = peak_megabytes(fx, [*store, "import", str(source)], "")
    return time.perf_counter() - began, memory


def measure(fx: Fixture, hookward: str, count: int) -> bool:
    source, fts5 = fx.home / "records.jsonl", fx.home / "fts5.sqlite"
    with source.open("w") as file:
        file.writelines(json.dumps({"text": text, "scope": f"s{n % 10}"}) + "\n" for n, text in enumerate(texts(count)))
    # One stall of the disk would decide a short load.
    tries = range(1 if count > 100_000 else 3)
    baseline, rows, loads = min(load_fts5(source, fts5) for _ in tries), [], {}
    print(f"\n{count} records. FTS5 loads them in {baseline:.1f} s, into {fts5.stat().st_size / 1e6:.0f} MB")
    for index in ("exact", "filter"):
        store = [hookward, "store", "--store", str(fx.home / index)]
        seconds, memory = min(load_store(fx, store, index, source) for _ in tries)
        loads[index] = seconds / baseline
        size = (fx.home / index / "store.sqlite").stat().st_size / 1e6
        print(f"import, {index}: {loads[index]:.1f}x FTS5 (limit 3), {memory:.0f} MB of memory, {size:.0f} MB on disk")
        for label, words in QUERIES.items():
            limit = 12 if (index, label, count) == ("exact", "rare words", 100_000) else float("inf")
            rows.append(Row(f"recall, {index}, {label}", fx, [*store, "recall", "--json", *words], "", limit))
    for label, words in QUERIES.items():
        select = f"select text from t where t match '{' OR '.join(words)}' order by rank limit 5"
        rows.append(Row(f"FTS5 through sqlite3, {label}", fx, ["sqlite3", str(fts5), select]))
    # The shell gives each record a text of its own, and costs about one empty process.
    remember = ["sh", "-c", 'exec "$0" store --store ~/exact remember "a new fact $$"', hookward]
    rows.append(Row("remember", fx, remember))
    return within_limits(rows, compare(rows, 3 if count > 100_000 else 15)) and loads["exact"] < 3


def main() -> int:
    hookward, results = str(Path(sys.argv[1]).resolve() / "hookward"), []
    for count in list(map(int, sys.argv[2:])) or [10_000, 100_000, 1_000_000]:
        with fixture() as fx:
            results.append(measure(fx, hookward, count))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
