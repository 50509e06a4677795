//! What .ci/checks/install compiles in a project of a user's. It is not run.

use dataflow::dataflow;

fn main() -> dataflow::Result<()> {
    dataflow! {
        #![parallel]
        #![checkpoint("s3://bucket/state")]
        let live = kafka("127.0.0.1:9092", "amounts", group = "totals") -> json::<(i64, i64)>;
        let sales = live
            | parquet::<(i64, i64)>("s3://bucket/sales")
            | csv::<(i64, i64)>("sales.csv");
        sales -> to_json -> kafka_sink("127.0.0.1:9092", "sales");
        sales -> write_files("s3://bucket/copy", format = parquet);
        sales -> postgres("host=127.0.0.1", "insert into sales values ($1, $2)", |sale| sale)
    }
    .run()
}
