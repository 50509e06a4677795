"""The jobs on ClickHouse, as the library chdb."""

from pathlib import Path

from chdb.session import Session
from common import Run, is_nexmark, quoted
from nexmark_clickhouse import QUERIES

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


def nexmark_tables(folder: Path) -> dict[str, str]:
    def table(name: str, numbers: str, texts: str = "") -> str:
        columns = [f"{it} Int64" for it in numbers.split()]
        return file(folder / name, ", ".join(columns + [f"{it} String" for it in texts.split()]))

    return {
        "bid": table("bids.json", "auction bidder price date_time", "channel url extra"),
        "auction": table("auctions.json", "id seller category reserve date_time expires"),
        "person": table("people.json", "id date_time", "name city state"),
        "labels": file(folder / "labels.csv", "key Int64, label String", "CSV"),
    }


def prepare(job: str, threads: int) -> Run:
    session = Session()
    session.query(f"""SET max_threads = {threads}, max_parsing_threads = {threads},
        input_format_parallel_parsing = {int(threads > 1)},
        output_format_parallel_formatting = {int(threads > 1)},
        output_format_json_quote_64bit_integers = 0,
        output_format_json_escape_forward_slashes = 0""")

    def run(folder: Path, output: Path) -> None:
        into = f"INTO OUTFILE {quoted(output)} TRUNCATE FORMAT"
        if not is_nexmark(job):
            session.query(f"{records(folder)[job]} {into} JSONEachRow")
            return
        query = QUERIES[job].format_map(nexmark_tables(folder))
        if job == "q10":
            parts = f"file({quoted(output / '{_partition_id}' / 'part.csv')}, CSV)"
            session.query(f"INSERT INTO FUNCTION {parts} {query}")
        else:
            session.query(f"{query} {into} CSV")

    return run
