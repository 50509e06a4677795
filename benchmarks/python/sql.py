"""What the engines that take SQL share."""

from pathlib import Path


def quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"
