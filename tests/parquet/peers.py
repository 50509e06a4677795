"""DuckDB and pyarrow, as the other side of the Parquet tests.

`write FOLDER` makes files for `parquet` to read. `check FOLDER` reads what `write_files` has made.
Both have the rows of `order` in orders.rs.
"""

import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 5000
START = datetime(2027, 1, 2, 3, 4, 5, tzinfo=UTC)
ITEM = pa.struct([("sku", pa.string()), ("sizes", pa.list_(pa.int16()))])
COLUMNS: list[tuple[str, pa.DataType]] = [
    ("id", pa.uint64()),
    ("note", pa.string()),
    ("paid", pa.bool_()),
    ("weight", pa.float32()),
    ("at", pa.timestamp("us", "UTC")),
    ("price", pa.decimal128(38, 2)),
    ("status", pa.string()),
    ("address", pa.struct([("city", pa.string()), ("zip", pa.int32())])),
    ("items", pa.list_(ITEM)),
    ("grid", pa.list_(pa.list_(pa.int64()))),
    ("tags", pa.map_(pa.string(), pa.float64())),
    ("never", pa.int64()),
]
SCHEMA = pa.schema(COLUMNS)


def order(n: int) -> dict[str, Any]:
    sizes = [None if size == 1 else size for size in range(n % 4)]
    return {
        "id": 2**64 - 1 - n,
        "note": f"né {n}" if n % 3 else None,
        "paid": n % 2 == 0,
        "weight": n / 4,
        "at": START + timedelta(microseconds=1001 * n),
        "price": Decimal(n * 7 - 100).scaleb(-2),
        "status": ["Open", "Sent"][n % 2],
        "address": {"city": f"c{n}", "zip": -n if n % 2 else None} if n % 5 else None,
        "items": [{"sku": f"s{item}", "sizes": sizes} for item in range(n % 3)],
        "grid": [list(range(row)) for row in range(n % 4)] if n % 7 else None,
        "tags": [(f"t{tag}", tag / 2) for tag in range(n % 3)],
        "never": None,
    }


def write(folder: Path) -> None:
    orders = pa.Table.from_pylist([order(n) for n in range(ROWS)], SCHEMA)
    database = duckdb.connect()
    database.register("orders", orders)
    for codec in ("snappy", "zstd", "gzip", "lz4"):
        file = folder / f"orders-pyarrow-{codec}.parquet"
        pq.write_table(orders, file, compression=codec, row_group_size=1700, data_page_size=999)
        file = folder / f"orders-duckdb-{codec}.parquet"
        database.table("orders").to_parquet(str(file), compression=codec, row_group_size=2048)
    pq.write_table(
        orders,
        folder / "orders-old.parquet",
        use_deprecated_int96_timestamps=True,
        use_compliant_nested_type=False,
        use_dictionary=False,
    )
    pq.write_table(orders, folder / "orders-pages-2.parquet", data_page_version="2.0")
    # Its dictionaries overflow, and its columns go on with plain values.
    pq.write_table(
        orders, folder / "orders-mixed.parquet", dictionary_pagesize_limit=200, write_batch_size=9
    )
    pq.write_table(orders.slice(0, 0), folder / "empty.parquet")
    texts = pa.array([b"one", b"\xff", b"one"]).view(pa.string())
    pq.write_table(pa.table({"text": texts}), folder / "not-utf-8.parquet")

    times = {
        "millis": pa.array([START], pa.timestamp("ms", "UTC")),
        "nanos": pa.array([-1], pa.timestamp("ns", "UTC")),
        "local": pa.array([START.replace(tzinfo=None)], pa.timestamp("us")),
        "day": pa.array([date(2027, 1, 2)]),
        "clock": pa.array([time(3, 4, 5, 6)]),
    }
    pq.write_table(pa.table(times), folder / "times.parquet")
    database.sql(
        """select -1.5::decimal(4, 2) as small, 123456789.125::decimal(18, 3) as large,
            sum(5) as total, '\\x00\\xff'::blob as bytes,
            '123e4567-e89b-12d3-a456-426614174000'::uuid as uuid"""
    ).to_parquet(str(folder / "values.parquet"))


def check(folder: Path) -> None:
    expected = [order(n) for n in range(ROWS)]
    by_pyarrow = pq.read_table(folder)
    assert by_pyarrow.schema == SCHEMA, by_pyarrow.schema
    relation = duckdb.read_parquet(f"{folder}/**/*.parquet")
    for table in (by_pyarrow, relation.to_arrow_table()):
        found = sorted(table.to_pylist(), key=lambda row: -row["id"])
        for ours, theirs in zip(found, expected, strict=True):
            assert ours == theirs, (ours, theirs)


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
