"""The jobs on Polars' streaming engine."""

from pathlib import Path

import polars as pl
from common import Run, is_nexmark
from nexmark_polars import query

REQUEST = pl.Schema({"ts": pl.Int64, "page": pl.String, "status": pl.Int16, "bytes": pl.Int64})
ACTION = pl.Schema({"ts": pl.Int64} | dict.fromkeys(["user", "kind", "page", "title"], pl.String))


def traffic(requests: pl.LazyFrame) -> pl.LazyFrame:
    return (
        requests.filter(pl.col("status") == 200)
        .group_by("page", minute=pl.col("ts") // 60_000 * 60_000)
        .agg(total=pl.col("bytes").sum())
    )


def records(job: str, folder: Path) -> pl.LazyFrame:
    events = folder / "events.json"
    match job:
        case "json":
            return traffic(pl.scan_ndjson(events, schema=REQUEST))
        case "csv":
            csv = folder / "events.csv"
            return traffic(pl.scan_csv(csv, infer_schema=False, schema_overrides=REQUEST))
        case "users":
            visits = pl.scan_ndjson(events, schema={"user": pl.String})
            return visits.group_by("user").len("events").group_by("events").len("users")
        case "rewrite":
            return pl.scan_ndjson(events, schema=ACTION).filter(pl.col("kind") != "view")
        case "gzip":
            return traffic(pl.scan_ndjson(folder / "events.json.gz", schema=REQUEST))
        case "parquet":
            return traffic(pl.scan_parquet(folder / "events.parquet"))
    raise ValueError(f"no job is called {job}")


def prepare(job: str, threads: int) -> Run:
    assert pl.thread_pool_size() == threads

    def run(folder: Path, output: Path) -> None:
        if not is_nexmark(job):
            records(job, folder).sink_ndjson(output, maintain_order=False, engine="streaming")
            return
        parts = pl.PartitionBy(output, key=["day", "minute"], include_key=False)
        query(job).sink_csv(
            parts if job == "q10" else output,
            include_header=False,
            maintain_order=False,
            mkdir=True,
            engine="streaming",
        )

    return run
