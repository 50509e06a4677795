//! Loopback servers for the socket workloads.

use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

pub fn listen() -> io::Result<(TcpListener, u16)> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let port = listener.local_addr()?.port();
    Ok((listener, port))
}

/// Sends a file to each client in turn, until dropped.
pub struct FileServer {
    pub port: u16,
    stopped: Arc<AtomicBool>,
}

impl FileServer {
    pub fn start(path: PathBuf) -> io::Result<Self> {
        let (listener, port) = listen()?;
        let server = Self { port, stopped: Arc::default() };
        let stopped = Arc::clone(&server.stopped);
        thread::spawn(move || {
            for client in listener.incoming().take_while(|_| !stopped.load(Ordering::Acquire)) {
                if let Err(error) = client.and_then(|client| send(&path, &client)) {
                    eprintln!("serving {}: {error}", path.display());
                }
            }
        });
        Ok(server)
    }
}

impl Drop for FileServer {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Release);
        // Wakes the thread from `accept`.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

// `io::copy` would pass the file through a small buffer, slower than the engines can read.
fn send(path: &Path, client: &TcpStream) -> io::Result<()> {
    let file = File::open(path)?;
    while rustix::fs::sendfile(client, &file, None, 1 << 30)? > 0 {}
    Ok(())
}
