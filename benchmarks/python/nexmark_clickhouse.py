"""The questions of `nexmark/queries.sql`, for ClickHouse. A table's name stands in braces."""

RANK = "1 + (price >= 10000) + (price >= 1000000)"
DAY = "intDiv(date_time, 86400000) * 86400000"
MINUTE = "intDiv(date_time % 86400000, 60000)"
WINNING_BID = """(
    SELECT id, seller, category, reserve, expires,
        best.3 AS winner, -best.1 AS paid, best.2 AS time
    FROM (
        SELECT a.id AS id, seller, category, reserve, expires,
            min((-price, b.date_time, bidder)) AS best
        FROM {bid} b JOIN {auction} a ON b.auction = a.id
        WHERE b.date_time BETWEEN a.date_time AND expires GROUP BY ALL
    )
)"""

QUERIES = {
    "q0": "SELECT auction, bidder, price, date_time, extra FROM {bid}",
    "q1": "SELECT auction, bidder, 0.908 * price, date_time FROM {bid}",
    "q2": "SELECT auction, price FROM {bid} WHERE auction % 123 = 0",
    "q3": """SELECT name, city, state, a.id FROM {auction} a JOIN {person} p ON p.id = a.seller
        WHERE category = 10 AND state IN ('or', 'id', 'ca')""",
    "q4": f"SELECT category, avg(paid) FROM {WINNING_BID} GROUP BY category",
    "q5": """SELECT pane + ahead AS window_end, auction, sum(n) AS bids
        FROM (
            SELECT intDiv(date_time, 2000) * 2000 AS pane, auction, count() AS n
            FROM {bid} GROUP BY ALL
        ) ARRAY JOIN range(2000, 10001, 2000) AS ahead
        GROUP BY window_end, auction QUALIFY bids = max(bids) OVER (PARTITION BY window_end)""",
    "q6": f"""SELECT seller,
            avg(paid) OVER (PARTITION BY seller ORDER BY expires, id ROWS 9 PRECEDING)
        FROM {WINNING_BID}""",
    "q7": """SELECT auction, bidder, price, date_time FROM {bid}
        QUALIFY price = max(price) OVER (PARTITION BY intDiv(date_time, 10000))""",
    "q8": """SELECT id, name, intDiv(date_time, 10000) * 10000 AS start FROM {person}
        WHERE (id, start) IN (SELECT seller, intDiv(date_time, 10000) * 10000 FROM {auction})""",
    "q9": f"SELECT id, seller, reserve, winner, paid, time FROM {WINNING_BID}",
    "q10": f"""PARTITION BY concat('day=', intDiv(date_time, 86400000), '/minute=', {MINUTE})
        SELECT auction, bidder, price, date_time FROM {{bid}}""",
    "q11": """SELECT bidder, length(session), session[1], session[-1] + 10000
        FROM (SELECT bidder, arraySort(groupArray(date_time)) AS times FROM {bid} GROUP BY bidder)
        ARRAY JOIN arraySplit((_, gap) -> gap > 10000, times, arrayDifference(times)) AS session""",
    "q12": "SELECT bidder, count() FROM {bid} GROUP BY bidder",
    "q13": """SELECT auction, bidder, price, date_time, label
        FROM {bid} b JOIN {labels} l ON auction % 10000 = key""",
    "q14": """WITH intDiv(date_time % 86400000, 3600000) AS hour
        SELECT auction, bidder, 0.908 * price AS euros,
            multiIf(hour BETWEEN 8 AND 18, 'dayTime', hour IN (7, 19), 'otherTime', 'nightTime'),
            date_time, countSubstrings(extra, 'c')
        FROM {bid} WHERE euros > 1e6 AND euros < 5e7""",
    "q15": f"""SELECT {DAY} AS day, rank, count(), uniqExact(bidder), uniqExact(auction)
        FROM {{bid}} ARRAY JOIN [0, {RANK}] AS rank GROUP BY day, rank""",
    "q16": f"""SELECT channel, {DAY} AS day, rank, max({MINUTE}),
            count(), uniqExact(bidder), uniqExact(auction)
        FROM {{bid}} ARRAY JOIN [0, {RANK}] AS rank GROUP BY channel, day, rank""",
    "q17": f"""WITH {RANK} AS rank
        SELECT auction, {DAY} AS day, count(), countIf(rank = 1), countIf(rank = 2),
            countIf(rank = 3), min(price), max(price), avg(price), sum(price)
        FROM {{bid}} GROUP BY auction, day""",
    "q18": """SELECT bidder, auction, untuple(max((date_time, price)))
        FROM {bid} GROUP BY bidder, auction""",
    "q19": """SELECT auction, bidder, price, date_time, row_number() OVER (
            PARTITION BY auction ORDER BY price DESC, date_time DESC, bidder DESC
        ) AS rank FROM {bid} QUALIFY rank <= 10""",
    "q20": """SELECT a.id, bidder, price, b.date_time, reserve, expires, seller
        FROM {bid} b JOIN {auction} a ON b.auction = a.id WHERE category = 10""",
    "q21": """WITH indexOf(['apple', 'google', 'facebook', 'baidu'], lower(channel)) AS known
        SELECT auction, bidder, price, channel,
            if(known > 0, toString(known - 1), extractURLParameter(url, 'channel_id')) AS id
        FROM {bid} WHERE id != ''""",
    "q22": """WITH splitByChar('/', url) AS parts
        SELECT auction, bidder, price, channel, parts[4], parts[5], parts[6] FROM {bid}""",
}
