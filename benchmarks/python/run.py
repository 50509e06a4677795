"""run.py JOB WORKERS FOLDER OUTPUT: times a job on the engine that the variable FORM names.

The job first runs on the folder's `sample`, so that the engine has started before the clock does.
"""

import importlib
import os
import sys
import tempfile
import time
import zlib
from pathlib import Path

from common import Run, is_nexmark


def checksum(output: Path) -> str:
    """The number of lines and the sum of their CRCs, which no order changes."""
    lines = output.read_bytes().splitlines()
    return f"{len(lines)}:{sum(map(zlib.crc32, lines))}"


def main(job: str, workers: int, folder: Path, output: Path) -> None:
    # Polars reads this as it is imported.
    os.environ["POLARS_MAX_THREADS"] = str(workers)
    engine = importlib.import_module(f"on_{os.environ['FORM']}")
    os.chdir(folder / "sample")
    run: Run = engine.prepare(job, workers)
    with tempfile.TemporaryDirectory() as scratch:
        run(folder / "sample", Path(scratch, "output"))

    os.chdir(folder)
    start = time.perf_counter()
    run(folder, output)
    millis = (time.perf_counter() - start) * 1e3
    # Whoever reads the output of a Nexmark query computes its checksum.
    print(f"RESULT {'-' if is_nexmark(job) else checksum(output)} {millis:.3f}", file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), Path(sys.argv[3]).resolve(), Path(sys.argv[4]).resolve())
