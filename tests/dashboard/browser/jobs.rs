//! The jobs that the browser tests look at. The arguments are a job's name, then its ports or paths.
//! `DASHBOARD_PORT` fixes the page's port.

use dataflow::{Cluster, Job, dataflow};

fn main() -> dataflow::Result<()> {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().expect("the first argument names a job");
    let paths: Vec<String> = arguments.collect();
    let ports: Vec<u16> = paths.iter().filter_map(|port| port.parse().ok()).collect();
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
        // One of these windows is always due within a minute, which the page shows in seconds.
        "arrivals" => {
            dataflow! { stdin -> arrival_time -> window(sliding(1h, 30s)) -> count -> print }
        }
        "idle" => dataflow! {
            stdin
                -> parse::<i64>
                -> timestamps(|time| *time, idle = 50ms, all_idle = advance)
                -> window(tumbling(1h), late = drop)
                -> count
                -> print
        },
        "idle-waiting" => dataflow! {
            stdin
                -> parse::<i64>
                -> timestamps(|time| *time, idle = 50ms, all_idle = wait)
                -> window(tumbling(1h), late = drop)
                -> count
                -> print
        },
        "listener" => dataflow! {
            listen(format!("127.0.0.1:{}", ports[0]))
                -> self::times()
                -> window(tumbling(10s), late = drop)
                -> count
                -> print
        },
        "logs" => logs(paths[0].clone(), paths[1].clone()),
        "flows" => dataflow! {
            let times = stdin -> self::times();
            times -> self::report() -> print("all");
            times -> filter(|time| time % 2 == 0) -> self::report() -> print("even");
        }
        .name("Flows"),
        "cluster" => dataflow! {
            #![parallel(2)]
            stdin
                -> key_by(|line| line.to_string())
                -> count
                -> try_map(|(line, _)| line.parse::<u64>().map_err(|_| format!("no {line}")))
                -> for_each(drop)
        }
        .cluster(Cluster::from_env()?),
        "large" => large(),
        _ => panic!("no job is named {name}"),
    };
    let port = std::env::var("DASHBOARD_PORT").unwrap_or_else(|_| "0".to_owned());
    job.dashboard(format!("127.0.0.1:{port}")).run()
}

dataflow::flow! {
    fn times<'a>(lines: Stream<&'a str>) -> Timed<i64> {
        lines -> parse::<i64>(errors = drop) -> timestamps(|time| *time)
    }

    fn report(times: Timed<i64>) -> Stream<String> {
        times -> self::counts() -> map(|count| format!("{count} records"))
    }

    fn counts(times: Timed<i64>) -> Stream<u64> {
        times -> window(tumbling(10s), late = drop) -> count -> map(|(_, count)| count)
    }
}

/// Follows the logs in a folder, with checkpoints, until standard input has a line.
fn logs(folder: String, state: String) -> Job<'static> {
    let (stop, stopped) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || stop.send(std::io::stdin().lines().next()));
    dataflow! {
        #![checkpoint(state, every = 50ms)]
        files(folder, watch = true)
            -> parse::<i64>(errors = drop)
            -> timestamps(|time| *time)
            -> key_by(|time| time % 10)
            -> window(tumbling(1h), late = drop)
            -> count
            -> print
    }
    .name("Logs")
    .stop_on(stopped)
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
