//! Sources of values and of lines.

use std::fs::File;
use std::hint::black_box;
use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

use anyhow::Result;
use futures::{StreamExt, stream};
use peers::cases::{Driver, runtime};
use peers::summed;
use tokio::sync::mpsc;

use crate::Case;
use crate::data::{Data, FEWER_MILLIONS};
use crate::plumbing::*;
use crate::user_source::LinesOf;

/// So short that the ticks are always due.
const PERIOD: Duration = Duration::from_nanos(1);

pub const CASES: &[Case] = &[
    Case::new(
        "iter",
        |data, driver| summed!(driver: iter(data.numbers.iter().copied())),
        |data| total(data.numbers.iter().copied()),
    ),
    Case::new(
        "elements",
        |_, driver| summed!(driver: elements(1, 2, 3, 4, 5, 6, 7, 8, 9, 10u64)),
        |_| total(black_box([1, 2, 3, 4, 5, 6, 7, 8, 9, 10])),
    )
    .on_millions(0.0),
    Case::new(
        "stream",
        |data, driver| summed!(driver: stream(stream::iter(data.numbers.iter().copied()))),
        |data| {
            let add = async |sum: u64, n: &u64| sum.wrapping_add(*n);
            Ok(runtime()?.block_on(stream::iter(&data.numbers).fold(0, add)))
        },
    ),
    Case::new(
        "channel",
        |data, driver| with_sender(data, |receiver| summed!(driver: channel(receiver))),
        |data| with_sender(data, receive_all),
    )
    .on_millions(FEWER_MILLIONS),
    Case::new(
        "interval",
        |data, driver| summed!(driver: interval(PERIOD) -> take(data.numbers.len())),
        |data| runtime()?.block_on(count_ticks(data.records)),
    )
    .on_millions(FEWER_MILLIONS),
    Case::new(
        "file",
        |data, driver| summed!(driver: file(data.path("lines")) -> map(length)),
        read_file,
    ),
    Case::new(
        "read_from",
        |data, driver| summed!(driver: read_from(LinesOf(data.path("lines"))) -> map(length)),
        read_file,
    ),
    Case::new(
        "follow",
        |data, driver| {
            let (path, lines) = (data.path("lines"), data.numbers.len());
            summed!(driver: file(path, follow = true) -> take(lines) -> map(length))
        },
        read_file,
    ),
    Case::new(
        "stdin",
        |data, driver| {
            Standard::Input.redirected(data.path("lines"), || summed!(driver: stdin -> map(length)))
        },
        |data| Standard::Input.redirected(data.path("lines"), || sum_lengths(io::stdin().lock())),
    ),
    Case::new(
        "reader",
        |data, driver| summed!(driver: reader("text", data.text.as_bytes()) -> map(length)),
        |data| sum_lengths(data.text.as_bytes()),
    ),
    Case::new(
        "socket",
        |data, driver| {
            with_server(data, |at| summed!(driver: socket(at.ip(), at.port()) -> map(length)))
        },
        |data| with_server(data, |server| sum_lengths(TcpStream::connect(server)?)),
    ),
    Case::new("listen", listen::<1>, listen_by_hand::<1>),
];

fn read_file(data: &Data) -> Result<u64> {
    sum_lengths(File::open(data.path("lines"))?)
}

fn with_sender(
    data: &'static Data,
    receive: impl FnOnce(mpsc::Receiver<u64>) -> Result<u64>,
) -> Result<u64> {
    let (sender, receiver) = mpsc::channel(CHANNEL_CAPACITY);
    beside(move || send_all(&data.numbers, sender), || receive(receiver))
}

async fn count_ticks(ticks: u64) -> Result<u64> {
    let (mut interval, mut sum) = (tokio::time::interval(PERIOD), 0);
    for tick in 0..ticks {
        interval.tick().await;
        sum += tick;
    }
    Ok(sum)
}

fn with_server(data: &'static Data, client: impl FnOnce(SocketAddr) -> Result<u64>) -> Result<u64> {
    let (listener, address) = listener()?;
    let serve = move || Ok(listener.accept()?.0.write_all(data.text.as_bytes()).map(|()| 0)?);
    beside(serve, || client(address))
}

/// Runs `server` while the clients connect, and then send a share of the lines each. There are no
/// more clients than lines.
fn with_clients(
    data: &'static Data,
    clients: usize,
    server: impl FnOnce(TcpListener, usize) -> Result<u64>,
) -> Result<u64> {
    let ((listener, address), clients) = (listener()?, clients.min(data.numbers.len()));
    let send = move || {
        let sockets = (0..clients).map(|_| TcpStream::connect(address));
        let sockets = sockets.collect::<io::Result<Vec<_>>>()?;
        for (mut socket, share) in sockets.into_iter().zip(data.shares(clients)) {
            socket.write_all(share.as_bytes())?;
        }
        Ok(0)
    };
    beside(send, || server(listener, clients))
}

pub fn listen<const CLIENTS: usize>(data: &'static Data, driver: &Driver) -> Result<u64> {
    let lines = data.numbers.len();
    with_clients(
        data,
        CLIENTS,
        |port, _| summed!(driver: listen(port) -> take(lines) -> map(length)),
    )
}

pub fn listen_by_hand<const CLIENTS: usize>(data: &'static Data) -> Result<u64> {
    with_clients(data, CLIENTS, |listener, clients| {
        listener.set_nonblocking(true)?;
        runtime()?.block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener)?;
            let mut tasks = tokio::task::JoinSet::new();
            for _ in 0..clients {
                tasks.spawn(sum_lengths_async(listener.accept().await?.0));
            }
            Ok(tasks.join_all().await.into_iter().sum::<io::Result<u64>>()?)
        })
    })
}
