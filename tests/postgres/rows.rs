//! What arrives, and in which order.

use std::net::Ipv4Addr;
use std::time::{Duration, SystemTime};

use dataflow::dataflow;

use crate::server::Server;

#[test]
fn values_arrive_as_they_are() {
    let server = Server::start(
        "create table t (a text, b int2, c numeric, d float8, e bool, f bytea, g bytea, \
         h timestamptz, i text[], j jsonb, k inet, l interval, m int)",
    );
    let text = r#"'); drop table t; -- \x41 "é" $2"#;
    let time = SystemTime::UNIX_EPOCH + Duration::from_micros(1_700_000_000_123_456);
    dataflow! {
        elements(text)
            -> postgres(
                server.url(),
                "insert into t values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
                |text|
                    (
                        text,
                        -7,
                        u64::MAX,
                        f64::NEG_INFINITY,
                        true,
                        vec![0_u8, 92, 255],
                        r"\x41",
                        time,
                        [Some(text), None, Some("NULL")],
                        r#"{"a": [1]}"#,
                        Ipv4Addr::LOCALHOST,
                        Duration::from_millis(1500),
                        None::<i32>,
                    ),
            )
    }
    .run()
    .unwrap();
    assert_eq!(
        server.query("select a, i[1], i[2] is null, i[3] from t"),
        format!("{text}|{text}|t|NULL")
    );
    assert_eq!(
        server.query(
            "select b, c, d, e, f, g, extract(epoch from h), j->'a', k, l, m is null from t"
        ),
        r"-7|18446744073709551615|-Infinity|t|\x005cff|\x5c783431|1700000000.123456|[1]|127.0.0.1|00:00:01.5|t"
    );
}

#[test]
fn upserts_keep_their_order_on_several_workers() {
    let server = Server::start("create table counts (word text primary key, n int8)");
    dataflow! {
        #![parallel(3)]
        iter(0..9000)
            -> map(|n| format!("w{}", n % 300))
            -> key_by(|word| word.clone())
            -> count
            -> postgres(
                server.url(),
                "insert into counts values ($1, $2) on conflict (word) do update set n = excluded.n",
                |r| (r.0, r.1),
            )
    }
    .run()
    .unwrap();
    assert_eq!(server.query("select count(*), min(n), max(n) from counts"), "300|30|30");
}

#[test]
fn two_sinks_of_one_job_may_write_the_same_rows_and_refer_to_each_other() {
    let server = Server::start(
        "create table totals (id int primary key, n int); create table notes (id int references totals)",
    );
    let (url, saved) = (server.url(), tempfile::tempdir().unwrap());
    let add = "insert into totals values ($1, 1) on conflict (id) do update set n = totals.n + 1";
    dataflow! {
        #![checkpoint(saved.path(), every = 1h)]
        let ids = iter(0..3000) -> map(|n| n % 100);
        ids -> postgres(url, add, |id| id);
        ids -> postgres(url, add, |id| id);
        ids -> postgres(url, "insert into notes values ($1)", |id| id);
    }
    .run()
    .unwrap();
    assert_eq!(
        server.query("select min(n), max(n), (select count(*) from notes) from totals"),
        "60|60|3000"
    );
}

#[test]
fn rows_are_grouped_only_where_that_changes_no_result() {
    let server = Server::start("create table t (id serial, a int unique, b int)");
    let plain = ("1000|499500|t", true);
    for (statement, (expected, is_grouped)) in [
        ("INSERT INTO t (b, a) VALUES ($2, ($1 + 1) - 1);", plain),
        (
            "insert into t (a, b) values ($1, $2) on conflict (a) do update set b = excluded.b",
            plain,
        ),
        (
            "insert into t (a, b) values ($1, $2) on conflict (a) do update set b = $2",
            (plain.0, false),
        ),
        ("insert into t (a, b) values ($1, $2 + length('$1)') - 3)", (plain.0, false)),
        ("insert into t (a, b) values ($1, (select count(*) + $2 * 0 from t))", (plain.0, false)),
        (
            "insert into t (a, b) values ($1 / 2, $2) on conflict (a) do update set b = excluded.b",
            ("500|250000|f", false),
        ),
    ] {
        server.query("truncate t restart identity");
        dataflow! { iter(0..1000) -> postgres(server.url(), statement, |n| (n, n)) }.run().unwrap();
        assert_eq!(server.query("select count(*), sum(b), bool_and(id = a + 1) from t"), expected);
        // Each statement of a transaction has its own `cmin`.
        let grouped = server.query("select count(distinct cmin::text) < count(*) / 2 from t");
        assert_eq!(grouped == "t", is_grouped, "{statement}");
    }
}

#[test]
fn a_wrong_statement_is_named() {
    let server = Server::start("create table t (a int2)");
    let failure = |statement: &str| {
        let job = dataflow! { elements(70_000) -> postgres(server.url(), statement, |n| (n,)) };
        job.run().unwrap_err().message().to_owned()
    };
    for (statement, expected) in [
        ("insert into u values ($1)", "refuses the statement: relation \"u\" does not exist"),
        ("insert into t values ($1), ($2)", "takes 2 values, but each row has 1"),
        (
            "insert into t values ($1)",
            "refuses the row (\"70000\"): value \"70000\" is out of range",
        ),
    ] {
        assert!(failure(statement).contains(expected), "{}", failure(statement));
    }
}
