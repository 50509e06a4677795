//! The job's web page, served from a thread of its own, so that it answers while the job is blocked.
//!
//! It reads the job's `Metrics`, and nothing else. Depend on `dataflow-dsl` with its feature
//! `dashboard`, and call `Job::dashboard`.

mod feed;
mod host;
mod routes;

use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use dataflow_runtime::wiring::{MetricsScope, ReadMetrics};
use dataflow_runtime::{Error, Result};
use feed::Feed;
use host::Hosts;
use tokio::runtime::Runtime;
use tokio::sync::watch;

/// How long the end of a job waits for open pages to take its last figures.
const FAREWELL: Duration = Duration::from_millis(500);

/// Binds `address`, prints the page's link, and serves until the second result is dropped.
pub fn serve_at(address: &str, metrics: ReadMetrics) -> Result<(SocketAddr, Box<dyn Send>)> {
    let dashboard = Dashboard::start(address, &metrics)?;
    Ok((dashboard.address, Box::new(dashboard)))
}

/// Serves until it is dropped.
struct Dashboard {
    address: SocketAddr,
    has_ended: watch::Sender<bool>,
    thread: Option<thread::JoinHandle<()>>,
}

impl Dashboard {
    fn start(address: &str, metrics: &ReadMetrics) -> Result<Self> {
        let dashboard = Self::bind(address, metrics).map_err(|error| {
            let advice = match error.kind() {
                io::ErrorKind::AddrInUse => ". Choose another port, or port 0 for any that is free",
                io::ErrorKind::InvalidInput => ". Give a host and a port, as in \"127.0.0.1:8081\"",
                _ => "",
            };
            let message = format!("cannot serve the dashboard at {address}: {error}{advice}");
            Error::from(error).with_message(message)
        })?;
        let (host, id) = (reachable(dashboard.address), metrics(MetricsScope::Process).id);
        let line = format!("dataflow: the dashboard is at http://{host}/#/job/{id}/overview\n");
        let _nowhere_to_report = io::stderr().write_all(line.as_bytes());
        Ok(dashboard)
    }

    fn bind(requested: &str, metrics: &ReadMetrics) -> io::Result<Self> {
        let listener = TcpListener::bind(requested)?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let (has_ended, ending) = watch::channel(false);
        let (feed, hosts) =
            (Feed::new(Arc::clone(metrics), ending), Hosts::new(requested, address));
        let (report, started) = std::sync::mpsc::channel();
        // The runtime is made on its own thread, because the caller's may be inside another.
        let thread = thread::Builder::new().name("dashboard".to_owned()).spawn(move || {
            let opened = open(listener).map(|(runtime, listener)| {
                _ = report.send(Ok(()));
                runtime.block_on(serve(listener, feed, hosts));
            });
            _ = report.send(opened);
        })?;
        started.recv().map_err(io::Error::other)??;
        Ok(Self { address, has_ended, thread: Some(thread) })
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        self.has_ended.send_replace(true);
        let _job_outlives_its_page = self.thread.take().map(thread::JoinHandle::join);
    }
}

fn open(listener: TcpListener) -> io::Result<(Runtime, tokio::net::TcpListener)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    Ok((runtime, listener))
}

async fn serve(listener: tokio::net::TcpListener, feed: Feed, hosts: Hosts) {
    let server = axum::serve(listener, routes::router(feed.clone(), hosts));
    let server = tokio::spawn(server.with_graceful_shutdown(feed.clone().ended()).into_future());
    feed.keep_history().await;
    let _too_slow_to_wait_for = tokio::time::timeout(FAREWELL, server).await;
}

/// The host and port by which a browser on this machine reaches `address`.
fn reachable(address: SocketAddr) -> String {
    if address.ip().is_unspecified() || address.ip() == IpAddr::V4(Ipv4Addr::LOCALHOST) {
        return format!("localhost:{}", address.port());
    }
    address.to_string()
}
