"""What the engines share."""

from collections.abc import Callable
from pathlib import Path

NEXMARK = Path(__file__).resolve().parent.parent / "nexmark"

# Runs a job from the folder of its inputs, which is also the current one, to its output.
Run = Callable[[Path, Path], None]


def is_nexmark(job: str) -> bool:
    return job.startswith("q")


def quoted(path: Path) -> str:
    """As a string of SQL."""
    return "'" + str(path).replace("'", "''") + "'"
