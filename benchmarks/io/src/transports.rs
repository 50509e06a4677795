//! Logs, sockets and async calls.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::thread;

use dataflow::dataflow;
use futures::{StreamExt, stream};
use tokio::io::AsyncBufReadExt;
use tokio::runtime::{Builder, Runtime};

use crate::Outcome;
use crate::data::Data;

const CLIENTS: usize = 10;
const IN_FLIGHT: usize = 64;

fn runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

pub fn follow(data: &Data) -> Outcome {
    let mut sum = 0;
    dataflow! {
        file(data.json, follow = true) -> take(data.orders.len())
            -> for_each(|line| sum += line.len() as u64)
    }
    .run()?;
    Ok(sum)
}

pub fn follow_by_hand(data: &Data) -> Outcome {
    let (mut file, mut line, mut sum) = (BufReader::new(File::open(&data.json)?), String::new(), 0);
    for _ in &data.orders {
        line.clear();
        sum += file.read_line(&mut line)? as u64 - 1;
    }
    Ok(sum)
}

/// Runs `server` while each client sends its share of the lines.
fn with_clients(data: &Data, server: impl FnOnce(TcpListener, usize) -> Outcome) -> Outcome {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    let text = data.json_text.as_bytes();
    let line_after =
        |at: usize| at + text[at..].iter().position(|&byte| byte == b'\n').unwrap_or(0) + 1;
    let cut = |client: usize| match client {
        0 => 0,
        CLIENTS => text.len(),
        _ => line_after(client * text.len() / CLIENTS),
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            for client in 0..CLIENTS {
                let share = &text[cut(client)..cut(client + 1)];
                scope.spawn(move || TcpStream::connect(address)?.write_all(share));
            }
        });
        server(listener, data.orders.len())
    })
}

pub fn listen(data: &Data) -> Outcome {
    with_clients(data, |listener, lines| {
        let mut sum = 0;
        dataflow! { listen(listener) -> take(lines) -> for_each(|line| sum += line.len() as u64) }
            .run()?;
        Ok(sum)
    })
}

pub fn listen_by_hand(data: &Data) -> Outcome {
    async fn serve(client: tokio::net::TcpStream) -> io::Result<u64> {
        let (mut client, mut line, mut sum) = (tokio::io::BufReader::new(client), String::new(), 0);
        while client.read_line(&mut line).await? > 0 {
            sum += line.len() as u64 - 1;
            line.clear();
        }
        Ok(sum)
    }
    with_clients(data, |listener, _| {
        runtime()?.block_on(async {
            listener.set_nonblocking(true)?;
            let listener = tokio::net::TcpListener::from_std(listener)?;
            let mut clients = tokio::task::JoinSet::new();
            for _ in 0..CLIENTS {
                clients.spawn(serve(listener.accept().await?.0));
            }
            clients.join_all().await.into_iter().map(|sum| Ok(sum?)).sum()
        })
    })
}

/// Runs `client`, and returns how many bytes it has sent.
fn with_server(client: impl FnOnce(SocketAddr) -> io::Result<()>) -> Outcome {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    let server = thread::spawn(move || io::copy(&mut listener.accept()?.0, &mut io::sink()));
    client(address)?;
    Ok(server.join().expect("copying does not panic")?)
}

pub fn send_to(data: &Data) -> Outcome {
    with_server(|server| {
        let job = dataflow! { iter(&data.orders) -> map(|order| order.customer.as_str()) -> send_to(server.ip(), server.port()) };
        job.run().map_err(io::Error::other)
    })
}

pub fn send_to_by_hand(data: &Data) -> Outcome {
    with_server(|server| {
        let mut stream = BufWriter::new(TcpStream::connect(server)?);
        for order in &data.orders {
            stream.write_all(order.customer.as_bytes())?;
            stream.write_all(b"\n")?;
        }
        stream.flush()
    })
}

pub fn sink(data: &Data) -> Outcome {
    let (sender, receiver) = futures::channel::mpsc::unbounded();
    dataflow! { iter(&data.orders) -> map(|order| order.id) -> sink(sender) }.run()?;
    Ok(futures::executor::block_on_stream(receiver).sum())
}

pub fn sink_by_hand(data: &Data) -> Outcome {
    let (sender, receiver) = futures::channel::mpsc::unbounded();
    runtime()?.block_on(stream::iter(&data.orders).map(|order| Ok(order.id)).forward(sender))?;
    Ok(futures::executor::block_on_stream(receiver).sum())
}

/// Waits once, as a call would.
async fn look_up(id: u64) -> u64 {
    tokio::task::yield_now().await;
    id * 3
}

pub fn map_async(data: &Data) -> Outcome {
    let mut sum = 0;
    dataflow! {
        iter(0..data.orders.len() as u64) -> map_async(IN_FLIGHT, look_up)
            -> for_each(|found| sum += found)
    }
    .run()?;
    Ok(sum)
}

pub fn map_async_by_hand(data: &Data) -> Outcome {
    let calls = stream::iter(0..data.orders.len() as u64).map(look_up).buffered(IN_FLIGHT);
    Ok(runtime()?.block_on(calls.fold(0, |sum, found| async move { sum + found })))
}
