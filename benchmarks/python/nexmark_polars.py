"""The questions of `nexmark/queries.sql`, for Polars. They read the current folder."""

import polars as pl
from polars import col

DAY = 86_400_000
BID = ["auction", "bidder", "price", "date_time"]
TIME, PRICE = col("date_time"), col("price")
RANK = 1 + (PRICE >= 10_000).cast(pl.Int32) + (PRICE >= 1_000_000).cast(pl.Int32)
MINUTE = TIME % DAY // 60_000


def scan(name: str, numbers: list[str], texts: list[str]) -> pl.LazyFrame:
    schema = pl.Schema(dict.fromkeys(numbers, pl.Int64()) | dict.fromkeys(texts, pl.String()))
    return pl.scan_ndjson(name, schema=schema)


def start_of(size: int) -> pl.Expr:
    return (TIME // size * size).alias("start")


def query(name: str) -> pl.LazyFrame:
    bids = scan("bids.json", BID, ["channel", "url", "extra"])
    people = scan("people.json", ["id", "date_time"], ["name", "city", "state"])
    columns = ["id", "seller", "category", "reserve", "date_time", "expires"]
    auctions = scan("auctions.json", columns, []).rename({"id": "auction", "date_time": "opens"})
    watched = auctions.filter(col("category") == 10)
    winning = (
        bids.join(auctions, on="auction")
        .filter(TIME.is_between("opens", "expires"))
        .filter(PRICE == PRICE.max().over("auction"))
        .sort("date_time", "bidder")
        .unique("auction", keep="first")
    )
    ranked = pl.concat([bids.with_columns(rank=pl.lit(0)), bids.with_columns(rank=RANK)])
    counts = [pl.len(), col("bidder").n_unique(), col("auction").n_unique()]
    match name:
        case "q0":
            return bids.select(*BID, "extra")
        case "q1":
            return bids.select(BID).with_columns(PRICE * 0.908)
        case "q2":
            return bids.filter(col("auction") % 123 == 0).select("auction", "price")
        case "q3":
            local = people.filter(col("state").is_in(["or", "id", "ca"]))
            pairs = watched.join(local, left_on="seller", right_on="id")
            return pairs.select("name", "city", "state", "auction")
        case "q4":
            return winning.group_by("category").agg(PRICE.mean())
        case "q5":
            panes = bids.group_by(start_of(2000), "auction").len()
            ahead = pl.LazyFrame({"ahead": range(2000, 10_001, 2000)})
            ends = panes.join(ahead, how="cross").group_by(col("start") + col("ahead"), "auction")
            return ends.agg(col("len").sum()).filter(col("len") == col("len").max().over("start"))
        case "q6":
            mean = PRICE.rolling_mean(10, min_samples=1).over("seller")
            return winning.sort("expires", "auction").select("seller", mean)
        case "q7":
            return bids.select(BID).filter(PRICE == PRICE.max().over(start_of(10_000)))
        case "q8":
            sellers = auctions.select(id="seller", start=col("opens") // 10_000 * 10_000)
            joined = people.select("id", "name", start_of(10_000))
            return joined.join(sellers, on=["id", "start"], how="semi")
        case "q9":
            return winning.select("auction", "seller", "reserve", *BID[1:])
        case "q10":
            return bids.select(*BID, day=TIME // DAY, minute=MINUTE)
        case "q11":
            is_new = (TIME.diff() > 10_000).fill_null(False)
            in_order = bids.select("bidder", "date_time").sort("bidder", "date_time")
            sessions = in_order.group_by("bidder", session=is_new.cum_sum())
            return sessions.agg(pl.len(), TIME.min(), end=TIME.max() + 10_000).drop("session")
        case "q12":
            return bids.group_by("bidder").len()
        case "q13":
            schema = pl.Schema({"key": pl.Int64, "label": pl.String})
            labels = pl.scan_csv("labels.csv", has_header=False, schema=schema)
            return bids.select(*BID, key=col("auction") % 10_000).join(labels, on="key").drop("key")
        case "q14":
            hour = TIME % DAY // 3_600_000
            by_day = pl.when(hour.is_between(8, 18)).then(pl.lit("dayTime"))
            part = by_day.when(hour.is_in([7, 19])).then(pl.lit("otherTime"))
            dear = bids.with_columns(PRICE * 0.908).filter(PRICE.is_between(1e6, 5e7, "none"))
            letters = col("extra").str.count_matches("c", literal=True)
            return dear.select(*BID[:3], part.otherwise(pl.lit("nightTime")), TIME, letters)
        case "q15":
            return ranked.group_by(start_of(DAY), "rank").agg(counts)
        case "q16":
            return ranked.group_by("channel", start_of(DAY), "rank").agg(MINUTE.max(), *counts)
        case "q17":
            ranks = [(RANK == rank).sum().alias(str(rank)) for rank in (1, 2, 3)]
            return bids.group_by("auction", start_of(DAY)).agg(
                pl.len(),
                *ranks,
                min=PRICE.min(),
                max=PRICE.max(),
                avg=PRICE.mean(),
                sum=PRICE.sum(),
            )
        case "q18":
            last = bids.filter(TIME == TIME.max().over("bidder", "auction"))
            return last.group_by("bidder", "auction").agg(TIME.first(), PRICE.max())
        case "q19":
            in_order = bids.select(BID).sort("price", "date_time", "bidder", descending=True)
            rank = pl.int_range(1, pl.len() + 1).over("auction")
            return in_order.with_columns(rank=rank).filter(col("rank") <= 10)
        case "q20":
            return bids.join(watched, on="auction").select(*BID, "reserve", "expires", "seller")
        case "q21":
            known = {"apple": "0", "google": "1", "facebook": "2", "baidu": "3"}
            by_name = col("channel").str.to_lowercase().replace_strict(known, default=None)
            by_url = col("url").str.extract("(?:&|^)channel_id=([^&]*)")
            return bids.select(*BID[:3], "channel", id=pl.coalesce(by_name, by_url)).drop_nulls(
                "id"
            )
        case "q22":
            parts = col("url").str.split_exact("/", 5).struct.field("field_3", "field_4", "field_5")
            return bids.select(*BID[:3], "channel", parts)
    raise ValueError(f"no query is called {name}")
