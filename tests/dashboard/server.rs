//! What the dashboard answers over HTTP.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};

use dataflow::{Activity, JobHandle, JobState, dataflow};
use serde_json::Value;
use tokio::sync::mpsc;

use crate::support::{Server, last_figures, once};

/// A job that collects what it is sent, with a dashboard.
fn serve() -> (JobHandle<Vec<u8>>, mpsc::Sender<u8>, SocketAddr) {
    let (tx, rx) = mpsc::channel::<u8>(9);
    let job = dataflow! { channel(rx) -> collect }.dashboard("127.0.0.1:0").spawn();
    let address = job.dashboard_address().unwrap();
    (job, tx, address)
}

fn send(address: SocketAddr, request: &str, host: &str) -> BufReader<TcpStream> {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(format!("{request} HTTP/1.0\r\nHost: {host}\r\n\r\n").as_bytes()).unwrap();
    BufReader::new(stream)
}

/// The status and the body.
fn ask(address: SocketAddr, request: &str, host: &str) -> (u16, String) {
    let mut response = String::new();
    send(address, request, host).read_to_string(&mut response).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    (head.split(' ').nth(1).unwrap().parse().unwrap(), body.to_owned())
}

#[test]
fn it_serves_the_page_and_the_figures_and_only_reads() {
    let (job, tx, address) = serve();
    tx.blocking_send(7).unwrap();
    let id = once(&job, |metrics| metrics.steps[1].records_in == 1).id;
    let get = |path| ask(address, &format!("GET {path}"), "localhost");
    assert!(get("/").1.starts_with("<!doctype html>"));
    assert!(get("/metrics").1.contains("records_in_total{step=\"1\",kind=\"collect\"} 1\n"));
    assert_eq!(serde_json::from_str::<Value>(&get("/metrics.json").1).unwrap()["id"], id);
    assert_eq!(get("/Cargo.toml").0, 404);
    assert_eq!(ask(address, "POST /metrics", "localhost").0, 405);
}

#[test]
fn on_loopback_a_foreign_host_is_refused() {
    let (_job, _open, address) = serve();
    for host in ["localhost:8081", "LOCALHOST", "127.0.0.1:1", "[::1]:8081", "[::1]"] {
        assert_eq!(ask(address, "GET /metrics", host).0, 200, "{host}");
    }
    for host in ["example.org", "localhost.example.org:80", "127.0.0.1.example.org", ""] {
        for path in ["/", "/main.js", "/metrics", "/metrics.json", "/cluster.json", "/events"] {
            assert_eq!(ask(address, &format!("GET {path}"), host).0, 403, "{host}{path}");
        }
    }
}

#[test]
fn an_open_page_gets_the_last_figures_and_the_port_is_freed() {
    let (job, tx, address) = serve();
    let _silent_client = TcpStream::connect(address).unwrap();
    let lines = send(address, "GET /events", "localhost").lines().map(Result::unwrap);
    let mut figures = lines.filter(|line| line.starts_with("data: {"));
    assert!(figures.next().unwrap().contains(r#""state":"running""#));
    tx.blocking_send(7).unwrap();
    drop(tx);
    assert_eq!(job.join().unwrap(), [7]);
    let last: Value = serde_json::from_str(&figures.last().unwrap()["data: ".len()..]).unwrap();
    assert_eq!(last["state"], "finished");
    assert_eq!(last["steps"][1]["records_in"], 1);
    dataflow! { elements(1) -> collect }.dashboard(address).run().unwrap();
}

#[test]
fn it_answers_while_the_job_is_blocked() {
    let (tx, _never_read) = mpsc::channel(1);
    let job = dataflow! { iter(0..) -> send(tx) }.dashboard("127.0.0.1:0").spawn();
    once(&job, |metrics| metrics.workers[0].activity == Activity::Blocked(1));
    let (_, body) = ask(job.dashboard_address().unwrap(), "GET /metrics.json", "localhost");
    assert!(body.contains(r#""activity":"blocked","blocked_by":1"#), "{body}");
    job.cancel();
}

#[test]
fn a_port_in_use_fails_the_job_before_it_reads_or_writes() {
    let (taken, folder) = (Server::new(), tempfile::tempdir().unwrap());
    let path = folder.path().join("out.txt");
    let own = path.clone();
    let job = dataflow! { iter(0..3) -> write(own) }.dashboard(taken.address());
    let (metrics, result) = last_figures(job);
    let message = result.unwrap_err().to_string();
    assert!(message.contains(&taken.address()) && message.contains("another port"), "{message}");
    assert_eq!((metrics.state, metrics.steps[0].records_out), (JobState::Failed, 0));
    assert!(!path.exists());
}

#[test]
fn an_address_without_a_port_is_explained() {
    let error = dataflow! { elements(1) -> collect }.dashboard("8081").run().unwrap_err();
    assert!(error.to_string().contains("Give a host and a port"), "{error}");
}

#[tokio::test]
async fn it_starts_and_ends_inside_a_runtime() {
    let job = || dataflow! { elements(1) -> collect }.dashboard("127.0.0.1:0");
    assert_eq!((job().await.unwrap(), job().run().unwrap()), (vec![1], vec![1]));
}
