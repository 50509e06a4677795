"""check.py PROGRAM EVENTS: runs each query of `nexmark-queries`, and compares with DuckDB."""

import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import duckdb

Row = tuple[object, ...]


def cells(value: object) -> Iterator[object]:
    """Flattens tuples, and rounds away the order in which floats were added."""
    if isinstance(value, list | tuple):
        for part in value:
            yield from cells(part)
    else:
        yield round(value, 4) if isinstance(value, float) else value


def counted(rows: Iterable[object]) -> Counter[Row]:
    return Counter(tuple(cells(row)) for row in rows)


def results(query: str) -> Iterable[object]:
    output = Path(f"{query}.json")
    if query == "q10":
        parts = f"read_csv('{output}/*/*/*', header = false, hive_partitioning = true)"
        return duckdb.execute(f"FROM {parts}").fetchall()
    rows = [json.loads(line) for line in output.read_text().splitlines()]
    if query == "q12":
        # Its windows follow the wall clock, so only each bidder's total is known.
        totals: Counter[int] = Counter()
        for bidder, bids, _start, _end in rows:
            totals[bidder] += bids
        return totals.items()
    return rows


def main(program: Path, events: str) -> bool:
    sql = Path(__file__).with_name("queries.sql").read_text()
    all_agree = True
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        subprocess.run([program, "generate", events], check=True)
        duckdb.execute(sql)
        for query in (f"q{number}" for number in range(23)):
            subprocess.run([program, query, "1", ".", f"{query}.json"], check=True)
            found, expected = counted(results(query)), counted(duckdb.table(query).fetchall())
            agree = found == expected and expected.total() > 0
            print(f"{query}: {expected.total()} rows, {'the same' if agree else 'DIFFERENT'}")
            if not agree:
                print("  only ours:", list(found - expected)[:3])
                print("  only DuckDB's:", list(expected - found)[:3])
            all_agree &= agree
    return all_agree


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1]).resolve(), sys.argv[2]) else 1)
