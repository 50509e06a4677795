use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use dataflow::{Job, JobHandle, JobState, Metrics};

/// Asks until there is an answer.
pub fn eventually<T>(mut ask: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(Instant::now() < deadline, "it never happened");
        thread::sleep(Duration::from_millis(2));
    }
}

/// The first figures of which `holds` is true.
pub fn once<T>(job: &JobHandle<T>, holds: impl Fn(&Metrics) -> bool) -> Metrics {
    eventually(|| Some(job.metrics()).filter(&holds))
}

/// Runs a job to its end.
pub fn last_figures<T: Send + 'static>(job: Job<'static, T>) -> (Metrics, dataflow::Result<T>) {
    let job = job.spawn();
    (once(&job, |metrics| metrics.state != JobState::Running), job.join())
}

/// A TCP server on loopback.
pub struct Server {
    listener: TcpListener,
    pub port: u16,
}

impl Server {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        Self { port: listener.local_addr().unwrap().port(), listener }
    }

    pub fn address(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// Waits for a client, and sends it `text`.
    pub fn greet(&self, text: &str) -> TcpStream {
        let (mut client, _) = self.listener.accept().unwrap();
        client.write_all(text.as_bytes()).unwrap();
        client
    }
}
