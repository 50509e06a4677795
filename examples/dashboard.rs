//! Sums the takings of three shops, and shows the job at work on a web page.
//!
//! Run it with `cargo run --example dashboard --features dashboard`, open the link that it prints,
//! and end it with Ctrl-C. An argument replaces the address, `127.0.0.1:8081`.
//!
//! The shops are servers of its own. One has a slow clock, and now and then any of them sends an
//! old order or a garbled one.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, SystemTime};

use dataflow::dataflow;

const PRODUCTS: [&str; 4] = ["tea", "coffee", "cocoa", "juice"];

dataflow::flow! {
    /// Each order's time, product and cents.
    fn orders<'a>(lines: Stream<&'a str>) -> Timed<(i64, &'a str, u64)> {
        lines
            -> fields::<(i64, &str, u64)>(b',', errors = drop)
            -> timestamps(|order| order.0, lag = 1s)
    }
}

fn main() -> dataflow::Result<()> {
    let address = std::env::args().nth(1).unwrap_or_else(|| "127.0.0.1:8081".to_owned());
    let (north, south, harbour) = (open_shop(0)?, open_shop(300)?, open_shop(4200)?);
    dataflow! {
        let orders = socket("127.0.0.1", north)
            | socket("127.0.0.1", south)
            | socket("127.0.0.1", harbour)
            -> self::orders();
        orders
            -> key_by(|order| order.1)
            -> window(tumbling(5s), late = drop)
            -> sum(|order| order.2)
            -> print("takings");
        orders -> filter(|order| order.2 > 9_998) -> print("large");
    }
    .name("Shop takings")
    .dashboard(address)
    .stop_on(tokio::signal::ctrl_c())
    .run()
}

/// Serves orders to the first client, by a clock that is so many milliseconds slow.
fn open_shop(slow_by: u128) -> io::Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let port = listener.local_addr()?.port();
    thread::spawn(move || sell(listener.accept()?.0, slow_by));
    Ok(port)
}

fn sell(mut client: TcpStream, slow_by: u128) -> io::Result<()> {
    loop {
        let now = SystemTime::UNIX_EPOCH.elapsed().map_err(io::Error::other)?.as_millis() - slow_by;
        let seconds = now as f64 / 1000.0;
        let rush = 40.0 + 22.0 * (seconds / 4.0).sin() + 10.0 * (seconds / 1.3).sin();
        let orders = (0..rush as usize).map(|_| {
            let (product, cents) = (PRODUCTS[fastrand::usize(..4)], fastrand::u64(100..10_000));
            match fastrand::u32(..2000) {
                0 => format!("{now},{product},free\n"),
                1..4 => format!("{},{product},{cents}\n", now - 20_000),
                _ => format!("{now},{product},{cents}\n"),
            }
        });
        client.write_all(orders.collect::<String>().as_bytes())?;
        thread::sleep(Duration::from_millis(20));
    }
}
