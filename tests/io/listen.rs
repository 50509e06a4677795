use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};

use dataflow::dataflow;

use crate::support::{PATIENCE, assert_fails, assert_mentions, bound, eventually, output};

pub fn client(address: SocketAddr, says: impl AsRef<[u8]>) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(says.as_ref()).unwrap();
    stream
}

/// Returns once the job has closed the connection.
#[track_caller]
pub fn await_close(mut stream: TcpStream) {
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    match stream.read(&mut [0]) {
        Ok(count) => assert_eq!(count, 0),
        Err(error) => assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset),
    }
}

#[test]
fn keeps_the_order_of_each_client() {
    // Both ends count against the limit on open files, which is 256 on some systems.
    serve_waves(20, 50);
}

#[test]
#[ignore = "needs 2,000 open files: `.ci/checks/io` runs it"]
fn serves_a_thousand_clients_at_once() {
    serve_waves(2, 1000);
}

fn serve_waves(waves: usize, at_once: usize) {
    let ((listener, address), (sender, mut records)) = (bound(), output());
    let job =
        dataflow! { listen(listener) -> fields::<(usize, u32)>(b' ') -> send(sender) }.spawn();
    for _wave in 0..waves {
        let mut clients: Vec<_> =
            (0..at_once).map(|id| client(address, format!("{id} "))).collect();
        for (id, client) in clients.iter_mut().enumerate() {
            client.write_all(format!("0\n{id} 1\r\n{id} 2").as_bytes()).unwrap();
        }
        drop(clients);
        let mut seen = vec![Vec::new(); at_once];
        records.take(3 * at_once).into_iter().for_each(|(id, number)| seen[id].push(number));
        assert_eq!(seen, vec![vec![0, 1, 2]; at_once]);
    }
    job.stop();
    job.join().unwrap();
    assert_eq!(records.rest(), []);
}

#[test]
fn a_misbehaving_client_is_closed_and_reported() {
    let (listener, address) = bound();
    let ((good, mut lines), (failed, mut failures)) = (output(), output());
    let job = dataflow! {
        listen(listener, max_line = 100, errors = bad) -> send(good);
        bad -> send(failed);
    }
    .spawn();
    let mut polite = client(address, "one\n");
    assert_eq!(lines.one(), "one");

    let garbled = client(address, b"two\n\xff\nnever\n");
    let name = garbled.local_addr().unwrap().to_string();
    await_close(garbled);
    assert_mentions(failures.one(), &[&name, "line 2", "not valid UTF-8"]);
    await_close(client(address, [b'x'; 101]));
    assert_mentions(failures.one(), &["line 1", "max_line"]);

    polite.write_all(b"three\n").unwrap();
    assert_eq!(lines.take(2), ["two", "three"]);
    job.stop();
    job.join().unwrap();
    await_close(polite);
}

#[test]
fn without_errors_it_is_counted_and_the_job_goes_on() {
    let (listener, address) = bound();
    let job = dataflow! { listen(listener) -> take(1) -> collect }.spawn();
    await_close(client(address, b"\xff\n"));
    eventually(|| (job.metrics().steps[0].bad == 1).then_some(()));
    client(address, "fine\n");
    assert_eq!(job.join().unwrap(), ["fine"]);
}

#[test]
fn a_reset_does_not_finish_a_half_line() {
    let (listener, address) = bound();
    let ((good, mut lines), (failed, mut failures)) = (output(), output());
    let _job = dataflow! {
        listen(listener, errors = bad) -> send(good);
        bad -> send(failed)
    }
    .spawn();
    let socket = tokio::net::TcpSocket::from_std_stream(client(address, "100\n12"));
    assert_eq!(lines.one(), "100");
    socket.set_zero_linger().unwrap();
    drop(socket);
    assert_mentions(failures.one(), &["line 2", "lost the connection", "\"12\""]);
    assert_eq!(lines.rest(), [""; 0]);
}

#[test]
fn unfinished_lines_share_one_budget() {
    let ((listener, address), (failed, mut failures)) = (bound(), output());
    let _job = dataflow! {
        listen(listener, errors = bad) -> for_each(drop);
        bad -> send(failed)
    }
    .spawn();
    let endless = vec![b'x'; 14 << 20];
    let mut clients: Vec<_> = (0..5).map(|_| client(address, "")).collect();
    clients.iter_mut().for_each(|client| drop(client.write_all(&endless)));
    assert_mentions(failures.one(), &["unfinished lines"]);
}

#[test]
fn clients_over_the_limit_wait() {
    let ((listener, address), (sender, mut lines)) = (bound(), output());
    let _job = dataflow! { listen(listener, max_clients = 1) -> send(sender) }.spawn();
    let mut first = client(address, "1\n");
    let _second = client(address, "4\n");
    for number in ["1", "2"] {
        assert_eq!(lines.one(), number);
        writeln!(first, "{}", number.parse::<u8>().unwrap() + 1).unwrap();
    }
    first.shutdown(Shutdown::Both).unwrap();
    assert_eq!(lines.take(2), ["3", "4"]);
}

#[test]
fn binds_an_address_or_says_why_not() {
    let (taken, address) = bound();
    let text = address.to_string();
    assert_fails(dataflow! { listen(text) -> print }.run(), &["cannot listen on", &text]);
    assert_fails(dataflow! { listen("9000") -> print }.run(), &["cannot listen on 9000"]);
    drop(taken);
    let job = dataflow! { listen(address) -> take(1) -> collect }.spawn();
    eventually(|| TcpStream::connect(address).ok()).write_all(b"hello\n").unwrap();
    assert_eq!(job.join().unwrap(), ["hello"]);
}

#[test]
fn a_loop_tags_the_clients_of_each_listener() {
    let ((first, _), (second, address)) = (bound(), bound());
    let job = dataflow! {
        union(for (tag, port) in [(1, first), (2, second)] {
            listen(port) -> map(|line| (tag, line))
        })
        -> take(1)
        -> collect
    };
    client(address, "hello\n");
    assert_eq!(job.run().unwrap(), [(2, "hello".to_owned())]);
}
