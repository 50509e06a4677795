"""The jobs on DuckDB."""

from pathlib import Path

import duckdb
from common import NEXMARK, Run, is_nexmark, quoted

REQUEST = "ts: 'BIGINT', page: 'VARCHAR', status: 'SMALLINT', bytes: 'BIGINT'"
ACTION = "ts: 'BIGINT', user: 'VARCHAR', kind: 'VARCHAR', page: 'VARCHAR', title: 'VARCHAR'"
CSV = """ts: 'BIGINT', user: 'VARCHAR', session: 'VARCHAR', kind: 'VARCHAR', page: 'VARCHAR',
    referrer: 'VARCHAR', status: 'SMALLINT', bytes: 'BIGINT', seconds: 'DOUBLE', device: 'VARCHAR',
    tags: 'VARCHAR', title: 'VARCHAR'"""


def connect(threads: int) -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        config={
            "threads": threads,
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
        }
    )


def json(path: Path, columns: str) -> str:
    return f"read_json({quoted(path)}, format = 'newline_delimited', columns = {{{columns}}})"


def traffic(requests: str) -> str:
    return f"""SELECT page, ts // 60000 * 60000 AS minute, sum(bytes)::BIGINT AS total
        FROM {requests} WHERE status = 200 GROUP BY ALL"""


def records(folder: Path) -> dict[str, str]:
    events = folder / "events.json"
    csv = f"""read_csv({quoted(folder / "events.csv")}, auto_detect = false, header = true,
        delim = ',', quote = '"', escape = '"', columns = {{{CSV}}})"""
    return {
        "json": traffic(json(events, REQUEST)),
        "csv": traffic(csv),
        "users": f"""SELECT events, count(*) AS users FROM (
            SELECT count(*) AS events FROM {json(events, "user: 'VARCHAR'")} GROUP BY "user"
        ) GROUP BY events""",
        "rewrite": f"FROM {json(events, ACTION)} WHERE kind != 'view'",
        "gzip": traffic(json(folder / "events.json.gz", REQUEST)),
        "parquet": traffic(f"read_parquet({quoted(folder / 'events.parquet')})"),
    }


def prepare(job: str, threads: int) -> Run:
    database = connect(threads)
    if is_nexmark(job):
        # Its views read the current folder.
        database.execute((NEXMARK / "queries.sql").read_text())

    def run(folder: Path, output: Path) -> None:
        if is_nexmark(job):
            parts = ", PARTITION_BY (day, minute)" if job == "q10" else ""
            query, options = f"FROM {job}", f"FORMAT csv, HEADER false{parts}"
        else:
            query, options = records(folder)[job], "FORMAT json"
        database.execute(f"COPY ({query}) TO {quoted(output)} ({options})")

    return run
