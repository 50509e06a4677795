//! Sinks of values and of lines. The standard streams go to a file.

use std::fs::File;
use std::hint::black_box;
use std::io;
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Result;
use dataflow::dataflow;
use futures::{StreamExt, executor, stream};
use peers::cases::runtime;
use peers::logic::mix;
use tokio::sync::mpsc;

use crate::Case;
use crate::data::FEWER_MILLIONS;
use crate::plumbing::*;

/// Where a `'static` closure can leave its result.
static SUM: AtomicU64 = AtomicU64::new(0);

pub const CASES: &[Case] = &[
    Case::new(
        "for_each",
        |data, driver| {
            driver.finish(dataflow!(iter(&data.numbers) -> for_each(add)))?;
            Ok(SUM.swap(0, Relaxed))
        },
        |data| {
            data.numbers.iter().for_each(add);
            Ok(SUM.swap(0, Relaxed))
        },
    ),
    Case::new(
        "collect",
        |data, driver| {
            total(driver.finish(dataflow!(iter(0..data.records) -> map(mix) -> collect))?)
        },
        |data| total(black_box(Vec::from_iter((0..data.records).map(mix)))),
    ),
    Case::new(
        "print",
        |data, driver| {
            let job = dataflow!(iter(&data.numbers) -> print);
            Standard::Output.redirected(data.path("output"), || driver.write(job))
        },
        |data| {
            let write = || write_numbers(io::stdout(), &data.numbers);
            Standard::Output.redirected(data.path("output"), write)
        },
    )
    .on_millions(FEWER_MILLIONS),
    Case::new(
        "eprint",
        |data, driver| {
            let job = dataflow!(iter(&data.numbers) -> eprint);
            Standard::Error.redirected(data.path("output"), || driver.write(job))
        },
        |data| {
            let write = || write_numbers(io::stderr(), &data.numbers);
            Standard::Error.redirected(data.path("output"), write)
        },
    )
    .on_millions(FEWER_MILLIONS),
    Case::new(
        "write",
        |data, driver| driver.write(dataflow!(iter(&data.numbers) -> write(data.path("output")))),
        |data| write_numbers(File::create(data.path("output"))?, &data.numbers),
    ),
    Case::new(
        "send_to",
        |data, driver| {
            with_server(|at| {
                driver.write(dataflow!(iter(&data.numbers) -> send_to(at.ip(), at.port())))
            })
        },
        |data| with_server(|server| write_numbers(TcpStream::connect(server)?, &data.numbers)),
    ),
    Case::new(
        "send",
        |data, driver| {
            with_receiver(|sender| driver.write(dataflow!(iter(&data.numbers) -> send(sender))))
        },
        |data| with_receiver(|sender| send_all(&data.numbers, sender)),
    )
    .on_millions(FEWER_MILLIONS),
    Case::new(
        "sink",
        |data, driver| {
            let (sender, receiver) = futures::channel::mpsc::unbounded::<u64>();
            driver.finish(dataflow!(iter(&data.numbers) -> sink(sender)))?;
            total(executor::block_on_stream(receiver))
        },
        |data| {
            let (sender, receiver) = futures::channel::mpsc::unbounded();
            runtime()?.block_on(stream::iter(&data.numbers).map(|n| Ok(*n)).forward(sender))?;
            total(executor::block_on_stream(receiver))
        },
    )
    .on_millions(FEWER_MILLIONS),
];

/// Only one thread calls it at a time.
fn add(number: &u64) {
    SUM.store(SUM.load(Relaxed).wrapping_add(*number), Relaxed);
}

/// The checksum is the sum of the bytes that the client has sent.
fn with_server(client: impl FnOnce(SocketAddr) -> Result<u64>) -> Result<u64> {
    let (listener, address) = listener()?;
    let serve = move || {
        let (mut blocks, mut sum) = (peers::input::Blocks::new(listener.accept()?.0), 0);
        while let Some(block) = blocks.next_block() {
            sum += u64::from(block.bytes().map(u32::from).sum::<u32>());
        }
        Ok(sum)
    };
    beside(serve, || client(address))
}

fn with_receiver(send: impl FnOnce(mpsc::Sender<u64>) -> Result<u64>) -> Result<u64> {
    let (sender, receiver) = mpsc::channel(CHANNEL_CAPACITY);
    beside(|| receive_all(receiver), || send(sender))
}
