"""run.py JOB WORKERS FOLDER OUTPUT: times a job on the engine that the variable FORM names.

The job first runs on the folder's `sample`, so that the engine has started before the clock does.
"""

import importlib
import os
import sys
import time
import zlib
from collections.abc import Callable
from pathlib import Path


def checksum(output: Path) -> str:
    """The number of lines and the sum of their CRCs, which no order changes."""
    lines = output.read_bytes().splitlines()
    return f"{len(lines)}:{sum(map(zlib.crc32, lines))}"


def main(job: str, workers: int, folder: Path, output: Path) -> None:
    # Polars reads this as it is imported.
    os.environ["POLARS_MAX_THREADS"] = str(workers)
    engine = importlib.import_module(f"on_{os.environ['FORM']}")
    run: Callable[[str, Path, Path], None] = engine.Engine(workers).run

    run(job, folder / "sample", output)
    output.unlink()
    start = time.perf_counter()
    run(job, folder, output)
    millis = (time.perf_counter() - start) * 1e3
    print(f"RESULT {checksum(output)} {millis:.3f}", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]).resolve(), Path(sys.argv[4]).resolve())
