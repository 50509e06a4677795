"""The jobs on ClickHouse, as the library chdb."""

from pathlib import Path

from chdb.session import Session
from sql import quoted

REQUEST = "ts Int64, page String, status UInt16, bytes UInt64"
ACTION = "ts Int64, user String, kind String, page String, title String"


def file(path: Path, columns: str, form: str = "JSONEachRow") -> str:
    return f"file({quoted(path)}, {form}, '{columns}')"


def traffic(requests: str) -> str:
    return f"""SELECT page, intDiv(ts, 60000) * 60000 AS minute, sum(bytes) AS total
        FROM {requests} WHERE status = 200 GROUP BY page, minute"""


def records(folder: Path) -> dict[str, str]:
    events = folder / "events.json"
    return {
        "json": traffic(file(events, REQUEST)),
        "csv": traffic(file(folder / "events.csv", REQUEST, "CSVWithNames")),
        "users": f"""SELECT events, count() AS users FROM (
            SELECT count() AS events FROM {file(events, "user String")} GROUP BY user
        ) GROUP BY events""",
        "rewrite": f"SELECT * FROM {file(events, ACTION)} WHERE kind != 'view'",
        "gzip": traffic(file(folder / "events.json.gz", REQUEST)),
        "parquet": traffic(file(folder / "events.parquet", REQUEST, "Parquet")),
    }


class Engine:
    def __init__(self, threads: int) -> None:
        self.session = Session()
        self.session.query(f"""SET max_threads = {threads}, max_parsing_threads = {threads},
            input_format_parallel_parsing = {int(threads > 1)},
            output_format_parallel_formatting = {int(threads > 1)},
            output_format_json_quote_64bit_integers = 0,
            output_format_json_escape_forward_slashes = 0""")

    def run(self, job: str, folder: Path, output: Path) -> None:
        query = records(folder)[job]
        self.session.query(f"{query} INTO OUTFILE {quoted(output)} TRUNCATE FORMAT JSONEachRow")
