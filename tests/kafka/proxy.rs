//! Stands between a job and a mock cluster, for what the mock cannot do: it counts bytes, cuts the
//! job alone off from a broker, and speaks SASL.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::support::{Seen, Topic};

const HOST: &str = "127.0.0.1";
// The keys of Kafka's requests.
const METADATA: i16 = 3;
const FIND_COORDINATOR: i16 = 10;
const SASL_HANDSHAKE: i16 = 17;
const API_VERSIONS: i16 = 18;
const SASL_AUTHENTICATE: i16 = 36;

#[derive(Clone, Copy, PartialEq)]
pub enum Link {
    Open,
    Closed,
    /// Connections stay open, and answers are held back.
    Stalled,
}

pub struct Proxy {
    pub brokers: String,
    /// What clients have logged in with.
    pub logins: Seen<String>,
    brokers_behind: Vec<Broker>,
    bytes_answered: AtomicUsize,
}

struct Broker {
    port: u16,
    proxy_port: u16,
    link: Mutex<Link>,
}

impl Proxy {
    pub fn new(topic: &Topic) -> Arc<Self> {
        let (mut listeners, mut brokers_behind) = (Vec::new(), Vec::new());
        for address in topic.brokers.split(',') {
            let listener = TcpListener::bind((HOST, 0)).unwrap();
            let port = address.rsplit_once(':').unwrap().1.parse().unwrap();
            let proxy_port = listener.local_addr().unwrap().port();
            brokers_behind.push(Broker { port, proxy_port, link: Mutex::new(Link::Open) });
            listeners.push(listener);
        }
        let addresses = brokers_behind.iter().map(|it| format!("{HOST}:{}", it.proxy_port));
        let brokers = Vec::from_iter(addresses).join(",");
        let (logins, bytes_answered) = Default::default();
        let proxy = Arc::new(Self { brokers, logins, brokers_behind, bytes_answered });
        for (index, listener) in listeners.into_iter().enumerate() {
            let proxy = Arc::clone(&proxy);
            thread::spawn(move || {
                for client in listener.incoming().flatten() {
                    let proxy = Arc::clone(&proxy);
                    thread::spawn(move || proxy.relay(client, &proxy.brokers_behind[index]));
                }
            });
        }
        proxy
    }

    /// Brokers count from 1.
    pub fn set_link(&self, broker: usize, link: Link) {
        *self.brokers_behind[broker - 1].link.lock().unwrap() = link;
    }

    pub fn bytes_answered(&self) -> usize {
        self.bytes_answered.load(Ordering::Relaxed)
    }

    fn relay(&self, mut client: TcpStream, broker: &Broker) -> io::Result<()> {
        let mut server = TcpStream::connect((HOST, broker.port))?;
        let link = || *broker.link.lock().unwrap();
        loop {
            let request = read_frame(&mut client)?;
            let answer = self.answer(&request, &mut server)?;
            while link() == Link::Stalled {
                thread::sleep(Duration::from_millis(10));
            }
            if link() == Link::Closed {
                return Ok(());
            }
            self.bytes_answered.fetch_add(answer.len(), Ordering::Relaxed);
            write_frame(&mut client, &answer)?;
        }
    }

    /// A request starts with its key, its version and an ID, which its answer starts with.
    fn answer(&self, request: &[u8], server: &mut TcpStream) -> io::Result<Vec<u8>> {
        let (key, id) = (i16::from_be_bytes([request[0], request[1]]), &request[4..8]);
        match key {
            // No error, and an empty list of mechanisms.
            SASL_HANDSHAKE => return Ok([id, &[0; 6]].concat()),
            SASL_AUTHENTICATE => {
                let text = String::from_utf8_lossy(request);
                let token = text.split_once("auth=Bearer ").unwrap().1.trim_end_matches('\x01');
                self.logins.push(token.to_owned());
                // No error, no message, and no bytes.
                return Ok([id, &[0, 0, 0xff, 0xff, 0, 0, 0, 0]].concat());
            }
            _ => write_frame(server, request)?,
        }
        let mut answer = read_frame(server)?;
        match key {
            // After an error code of 0 comes the number of entries, each a key and its versions.
            API_VERSIONS if answer[4..6] == [0, 0] => {
                answer[9] += 2;
                let entries = [SASL_HANDSHAKE, 0, 1, SASL_AUTHENTICATE, 0, 0];
                answer.splice(10..10, entries.into_iter().flat_map(i16::to_be_bytes));
            }
            METADATA | FIND_COORDINATOR => {
                let address = |port| [HOST.as_bytes(), &u32::from(port).to_be_bytes()].concat();
                for broker in &self.brokers_behind {
                    let (real, ours) = (address(broker.port), address(broker.proxy_port));
                    if let Some(at) = answer.windows(real.len()).position(|bytes| bytes == real) {
                        answer[at..][..ours.len()].copy_from_slice(&ours);
                    }
                }
            }
            _ => {}
        }
        Ok(answer)
    }
}

fn read_frame(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    stream.read_exact(&mut length)?;
    let mut frame = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut frame).map(|()| frame)
}

fn write_frame(stream: &mut TcpStream, frame: &[u8]) -> io::Result<()> {
    stream.write_all(&[&(frame.len() as u32).to_be_bytes(), frame].concat())
}
