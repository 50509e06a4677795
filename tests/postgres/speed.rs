//! The figures in docs/postgres.md.

use std::time::Instant;

use dataflow::dataflow;

use crate::server::Server;

const ROWS: i64 = 200_000;
const INSERT: &str = "insert into t values ($1, $2, $3)";

fn row(n: i64) -> (i64, String, f64) {
    (n, format!("/products/{}", n % 1000), n as f64 / 8.0)
}

#[tokio::main(flavor = "current_thread")]
async fn one_by_one(url: &str) -> Result<(), tokio_postgres::Error> {
    let (mut client, connection) = tokio_postgres::connect(url, tokio_postgres::NoTls).await?;
    tokio::spawn(connection);
    let transaction = client.transaction().await?;
    let statement = transaction.prepare(INSERT).await?;
    for (n, path, amount) in (0..ROWS).map(row) {
        transaction.execute(&statement, &[&n, &path, &amount]).await?;
    }
    transaction.commit().await
}

#[test]
#[ignore = "a measurement, for a release build"]
fn rows_a_second() {
    let server = Server::start("create table t (n int8, path text, amount float8)");
    let url = server.url();
    let rate = |write: &dyn Fn()| {
        server.query("truncate t");
        let start = Instant::now();
        write();
        let rate = ROWS as f64 / start.elapsed().as_secs_f64();
        assert_eq!(server.query("select count(distinct n) from t"), ROWS.to_string());
        rate
    };
    let ours = |statement: &str| {
        let saved = tempfile::tempdir().unwrap();
        let job = dataflow! {
            #![checkpoint(saved.path())]
            iter(0..ROWS) -> postgres(url, statement, row)
        };
        job.run().unwrap()
    };
    for _ in 0..5 {
        let base = rate(&|| one_by_one(&url).unwrap());
        let grouped = rate(&|| ours(INSERT));
        let single = rate(&|| ours("insert into t select $1, $2, $3"));
        println!("one by one: {base:.0}, in groups: {grouped:.0}, row by row: {single:.0}");
    }
}
