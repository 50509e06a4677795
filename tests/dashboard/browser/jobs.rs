//! The jobs that the browser tests look at. The arguments are a job's name, then its ports.

use dataflow::{Job, dataflow};

fn main() -> dataflow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().expect("the first argument names a job");
    let ports: Vec<u16> = arguments.map(|port| port.parse().expect("a port")).collect();
    let (tx, _never_read) = tokio::sync::mpsc::channel::<u64>(1);
    let job = match name.as_str() {
        "self-union" => dataflow! {
            let lines = stdin;
            lines | lines -> print
        }
        .name("Self-union"),
        "numbers" => dataflow! { stdin -> parse::<u64> -> send(tx) },
        "markup" => dataflow! { stdin -> contains("<img src=x onerror=alert(1)>") -> print }
            .name("</title><script>alert(1)</script>"),
        "windows" => dataflow! {
            union(for port in ports { socket("127.0.0.1", port) })
                -> parse::<i64>(errors = drop)
                -> timestamps(|time| *time)
                -> window(tumbling(10s), late = drop)
                -> count
                -> print
        },
        "large" => large(),
        _ => panic!("no job is named {name}"),
    };
    job.dashboard("127.0.0.1:0").run()
}

/// Sixty steps, with fan-outs, unions, a join, a side output and edges that skip layers.
fn large() -> Job<'static> {
    dataflow! {
        let web = interval(2ms) -> map(|n| n * 7) -> filter(|n| n % 5 != 0);
        let mobile = interval(3ms) -> flat_map(|n| [n, n + 1]) -> map(|n| n * 11);
        let kiosk = interval(20ms)
            -> map(|n| format!("{}", n as i64 % 50 - 2))
            -> parse::<u64>(errors = garbled);
        let phone = interval(50ms) -> map(|n| n + 3);
        garbled -> map(|bad| bad.cause) -> print("garbled");
        let orders = web | mobile | kiosk | phone -> arrival_time;
        let payments = interval(5ms) -> map(|n| n * 3) -> filter(|n| n % 7 != 0) -> arrival_time;

        orders -> key_by(|n| n % 8) -> window(tumbling(1s)) -> count -> print("by shop");
        orders
            -> filter(|n| n % 2 == 0)
            -> window(sliding(4s, 1s))
            -> sum(|n| *n)
            -> print("takings");
        let small = orders -> filter(|n| n % 10 < 7) -> map(|n| n / 2);
        let big = orders -> filter(|n| n % 10 >= 7) -> map(|n| n * 2) -> filter(|n| n % 3 == 0);
        let priced = small | big -> map(|n| n + 20);
        priced -> key_by(|n| n % 4) -> max(|n| *n) -> print("dearest");
        priced | payments -> window(count(100)) -> count -> print("audit");
        let asked = orders -> key_by(|n| n % 64);
        let paid = payments -> key_by(|n| n % 64);
        let matched = interval_join(asked, paid, -1s..=1s) -> map(|(_, a, b)| a + b);
        matched -> filter(|n| n % 100 == 0) -> print("sample");
        matched -> window(tumbling(2s)) -> count -> print("matched");
        payments -> key_by(|n| n % 3) -> count -> print("payments");
        let refunds = interval(40ms) -> map(|n| n * 13) -> filter(|n| n % 4 == 0) -> arrival_time;
        refunds | payments
            -> window(tumbling(5s))
            -> sum(|n| *n)
            -> map(|(_, sum)| sum)
            -> print("net");
        web -> take(500) -> print("first");
    }
    .name("Order pipeline")
}
