//! How the other processes of a cluster reach the folder and the coordinator of process 0.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use dataflow_core::Objects;
use serde::{Deserialize, Serialize};
use serde_bytes::{ByteBuf, Bytes};

use super::{Delivery, Inbox, Part};
use crate::protocol::{Answer, Requests};

#[derive(Serialize, Deserialize)]
enum Request<'a> {
    Read(&'a str, Option<Range<u64>>),
    Create(&'a str, #[serde(borrow)] &'a Bytes),
    Deliver(Result<Vec<Part>, (Option<usize>, String)>),
}

/// Process 0, as another process sees it.
pub(crate) struct Remote(pub Arc<dyn Requests>);

impl Remote {
    fn ask(&self, request: &Request<'_>) -> io::Result<Vec<u8>> {
        let answer = self.0.ask(&postcard::to_stdvec(request).map_err(io::Error::other)?)?;
        let answer: Result<ByteBuf, String> =
            postcard::from_bytes(&answer).map_err(io::Error::other)?;
        answer.map(ByteBuf::into_vec).map_err(io::Error::other)
    }

    pub fn deliver(&self, process: usize, delivery: Delivery) {
        let delivery =
            delivery.map_err(|(node, error)| (node, format!("in process {process}, {error}")));
        let _fails_only_with_the_cluster = self.ask(&Request::Deliver(delivery));
    }
}

impl Objects for Remote {
    fn read(&self, name: &str, range: Option<Range<u64>>) -> io::Result<Vec<u8>> {
        self.ask(&Request::Read(name, range))
    }

    fn create(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.ask(&Request::Create(name, Bytes::new(bytes))).map(drop)
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn remove(&self, _: &str) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

/// What process 0 answers the others with.
pub(crate) fn serve(objects: Arc<dyn Objects>, inbox: Arc<Inbox>) -> Answer {
    let answer =
        move |request: &[u8]| match postcard::from_bytes(request).map_err(io::Error::other)? {
            Request::Read(name, _) | Request::Create(name, _)
                if super::Files::number_of(name).is_none() =>
            {
                Err(io::Error::other("that is no file of a checkpoint"))
            }
            Request::Read(name, range) => objects.read(name, range),
            Request::Create(name, bytes) => objects.create(name, bytes).map(|()| Vec::new()),
            Request::Deliver(delivery) => {
                inbox.deliver(delivery.map_err(|(node, cause)| (node, io::Error::other(cause))));
                Ok(Vec::new())
            }
        };
    Arc::new(move |request| {
        let answer = answer(request).map(ByteBuf::from).map_err(|error| error.to_string());
        postcard::to_stdvec(&answer).unwrap_or_default()
    })
}
