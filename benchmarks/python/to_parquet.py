"""to_parquet.py JSON PARQUET: writes the same records, in order, with DuckDB's defaults."""

import sys

from on_duckdb import connect

if __name__ == "__main__":
    database = connect(threads=1)
    database.execute("SET preserve_insertion_order = true")
    database.read_json(sys.argv[1]).write_parquet(sys.argv[2])
