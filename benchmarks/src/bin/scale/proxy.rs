//! A proxy on loopback that delays each direction of a link, and counts what passes.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

#[derive(Clone, Default)]
pub struct Proxy {
    delay: Duration,
    pub bytes: Arc<AtomicU64>,
    /// Reads that returned data. Messages that arrive together count once.
    pub deliveries: Arc<AtomicU64>,
}

impl Proxy {
    pub fn delaying(delay: Duration) -> Self {
        Self { delay, ..Self::default() }
    }

    /// Returns an address that leads to `target`.
    pub fn in_front_of(&self, target: SocketAddr) -> io::Result<SocketAddr> {
        let (listener, proxy) = (TcpListener::bind("127.0.0.1:0")?, self.clone());
        let address = listener.local_addr()?;
        thread::spawn(move || {
            for caller in listener.incoming().flatten() {
                // A caller whose callee is not up yet is dropped, and calls again.
                let _ = TcpStream::connect(target).and_then(|callee| {
                    proxy.forward(caller.try_clone()?, callee.try_clone()?)?;
                    proxy.forward(callee, caller)
                });
            }
        });
        Ok(address)
    }

    fn forward(&self, mut from: TcpStream, mut to: TcpStream) -> io::Result<()> {
        to.set_nodelay(true)?;
        let (proxy, (sender, delayed)) = (self.clone(), mpsc::channel());
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 20];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                proxy.bytes.fetch_add(length as u64, Ordering::Relaxed);
                proxy.deliveries.fetch_add(1, Ordering::Relaxed);
                let _ = sender.send((Instant::now() + proxy.delay, buffer[..length].to_vec()));
            }
        });
        thread::spawn(move || {
            for (due, bytes) in delayed {
                thread::sleep(due.saturating_duration_since(Instant::now()));
                to.write_all(&bytes)?;
            }
            to.shutdown(Shutdown::Write)
        });
        Ok(())
    }
}
