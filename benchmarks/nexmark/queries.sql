-- The questions of src/bin/nexmark-queries/queries.rs, for DuckDB. Times are milliseconds.

CREATE VIEW bid AS FROM read_ndjson('bids.json', columns = {
    auction: BIGINT, bidder: BIGINT, price: BIGINT, date_time: BIGINT,
    channel: VARCHAR, url: VARCHAR, extra: VARCHAR
});
CREATE VIEW auction AS FROM read_ndjson('auctions.json', columns = {
    id: BIGINT, seller: BIGINT, category: BIGINT, reserve: BIGINT, date_time: BIGINT, expires: BIGINT
});
CREATE VIEW person AS FROM read_ndjson('people.json', columns = {
    id: BIGINT, name: VARCHAR, city: VARCHAR, state: VARCHAR, date_time: BIGINT
});
CREATE VIEW labels AS
FROM read_csv('labels.csv', auto_detect = false, header = false, columns = {key: BIGINT, label: VARCHAR});
CREATE MACRO start_of(time, size) AS time // size * size;
CREATE MACRO rank_of(price) AS 1 + (price >= 10000)::INT + (price >= 1000000)::INT;
CREATE VIEW ranked_bid AS SELECT *, unnest([0, rank_of(price)]) AS rank FROM bid;
CREATE VIEW winning_bid AS
SELECT id, seller, category, reserve, expires, best.bidder, -best.rank AS price, best.date_time
FROM (
    SELECT a.id, a.seller, a.category, a.reserve, a.expires,
        min({rank: -b.price, date_time: b.date_time, bidder: b.bidder}) AS best
    FROM auction a JOIN bid b ON a.id = b.auction AND b.date_time BETWEEN a.date_time AND a.expires
    GROUP BY ALL
);

CREATE VIEW q0 AS SELECT auction, bidder, price, date_time, extra FROM bid;

CREATE VIEW q1 AS SELECT auction, bidder, 0.908::DOUBLE * price, date_time FROM bid;

CREATE VIEW q2 AS SELECT auction, price FROM bid WHERE auction % 123 = 0;

CREATE VIEW q3 AS
SELECT p.name, p.city, p.state, a.id
FROM person p JOIN auction a ON p.id = a.seller
WHERE a.category = 10 AND p.state IN ('or', 'id', 'ca');

CREATE VIEW q4 AS SELECT category, avg(price) FROM winning_bid GROUP BY category;

CREATE VIEW q5 AS
WITH panes AS (SELECT start_of(date_time, 2000) AS pane, auction, count(*) AS n FROM bid GROUP BY ALL)
SELECT pane + ahead AS window_end, auction, sum(n)::BIGINT AS bids
FROM panes, range(2000, 10001, 2000) AS windows(ahead)
GROUP BY window_end, auction
QUALIFY bids = max(bids) OVER (PARTITION BY window_end);

CREATE VIEW q6 AS
SELECT seller, avg(price) OVER (PARTITION BY seller ORDER BY expires, id ROWS 9 PRECEDING)
FROM winning_bid;

CREATE VIEW q7 AS
WITH bids AS MATERIALIZED (SELECT auction, bidder, price, date_time FROM bid)
FROM bids WHERE (start_of(date_time, 10000), price) IN (
    SELECT start_of(date_time, 10000), max(price) FROM bids GROUP BY ALL
);

CREATE VIEW q8 AS
SELECT DISTINCT p.id, p.name, start_of(p.date_time, 10000)
FROM person p JOIN auction a
ON p.id = a.seller AND start_of(p.date_time, 10000) = start_of(a.date_time, 10000);

CREATE VIEW q9 AS SELECT id, seller, reserve, bidder, price, date_time FROM winning_bid;

CREATE VIEW q10 AS
SELECT auction, bidder, price, date_time, date_time // 86400000 AS day, date_time % 86400000 // 60000 AS minute
FROM bid;

CREATE VIEW q11 AS
WITH ends AS (
    SELECT bidder, date_time, row_number() OVER bids AS number,
        coalesce(date_time - lag(date_time) OVER bids > 10000, true) AS is_first,
        coalesce(lead(date_time) OVER bids - date_time > 10000, true) AS is_last
    FROM bid WINDOW bids AS (PARTITION BY bidder ORDER BY date_time) QUALIFY is_first OR is_last
)
SELECT bidder, if(is_last, 1, lead(number) OVER own - number + 1),
    date_time, if(is_last, date_time, lead(date_time) OVER own) + 10000
FROM ends WINDOW own AS (PARTITION BY bidder ORDER BY number) QUALIFY is_first;

CREATE VIEW q12 AS SELECT bidder, count(*) FROM bid GROUP BY bidder;

CREATE VIEW q13 AS
SELECT auction, bidder, price, date_time, label
FROM bid JOIN labels ON auction % 10000 = key;

CREATE VIEW q14 AS
SELECT auction, bidder, 0.908::DOUBLE * price AS euros,
    CASE WHEN hour(epoch_ms(date_time)) BETWEEN 8 AND 18 THEN 'dayTime'
        WHEN hour(epoch_ms(date_time)) IN (7, 19) THEN 'otherTime' ELSE 'nightTime' END,
    date_time, length(extra) - length(replace(extra, 'c', ''))
FROM bid WHERE euros > 1e6 AND euros < 5e7;

CREATE VIEW q15 AS
SELECT start_of(date_time, 86400000), rank, count(*), count(DISTINCT bidder), count(DISTINCT auction)
FROM ranked_bid GROUP BY ALL;

CREATE VIEW q16 AS
SELECT channel, start_of(date_time, 86400000), rank, max(date_time % 86400000 // 60000),
    count(*), count(DISTINCT bidder), count(DISTINCT auction)
FROM ranked_bid GROUP BY ALL;

CREATE VIEW q17 AS
SELECT auction, start_of(date_time, 86400000), count(*),
    count(*) FILTER (rank_of(price) = 1), count(*) FILTER (rank_of(price) = 2),
    count(*) FILTER (rank_of(price) = 3), min(price), max(price), avg(price), sum(price)
FROM bid GROUP BY ALL;

CREATE VIEW q18 AS
SELECT bidder, auction, unnest(max({date_time: date_time, price: price})) FROM bid GROUP BY bidder, auction;

CREATE VIEW q19 AS
WITH best AS (
    SELECT auction, max({price: price, date_time: date_time, bidder: bidder}, 10) AS bids
    FROM bid GROUP BY auction
)
SELECT auction, it.bidder, it.price, it.date_time, rank
FROM (SELECT auction, unnest(bids) AS it, generate_subscripts(bids, 1) AS rank FROM best);

CREATE VIEW q20 AS
SELECT a.id, b.bidder, b.price, b.date_time, a.reserve, a.expires, a.seller
FROM bid b JOIN auction a ON b.auction = a.id WHERE a.category = 10;

CREATE VIEW q21 AS
SELECT auction, bidder, price, channel,
    CASE lower(channel) WHEN 'apple' THEN '0' WHEN 'google' THEN '1' WHEN 'facebook' THEN '2'
        WHEN 'baidu' THEN '3'
        ELSE nullif(split_part(split_part(url, '&channel_id=', 2), '&', 1), '') END AS channel_id
FROM bid WHERE channel_id IS NOT NULL;

CREATE VIEW q22 AS
SELECT auction, bidder, price, channel,
    split_part(url, '/', 4), split_part(url, '/', 5), split_part(url, '/', 6)
FROM bid;
