//! `kafka_sink(brokers, topic)`: one message for each record.

use std::fmt;
use std::io::Write;
use std::time::Duration;

use super::client::{Address, Setting};
use super::producer::Producer;
use crate::wiring::{Flow, Setup, Step, Stream, Tag};

/// The state of `kafka_sink`: its outlet, and buffers for one message.
pub struct KafkaSink {
    outlet: usize,
    key: Vec<u8>,
    payload: Vec<u8>,
    text: String,
}

/// Messages to a topic.
pub fn kafka_sink(
    mut setup: Setup<'_>,
    brokers: &(impl AsRef<str> + ?Sized),
    topic: &(impl AsRef<str> + ?Sized),
    settings: impl IntoIterator<Item = impl Setting>,
    timeout: Duration,
) -> KafkaSink {
    let mut address = Address::new(&mut setup, brokers.as_ref(), topic.as_ref(), timeout);
    let millis = timeout.as_millis().min(i32::MAX as u128).to_string();
    let config = &mut address.config;
    config.set("message.timeout.ms", millis).set("queue.buffering.max.kbytes", "32768");
    // Retries keep the order, and a key goes to the partition that Java's client would choose.
    config.set("enable.idempotence", "true").set("partitioner", "murmur2_random");
    let reserved = [
        "delivery.report.only.error",
        "transactional.id",
        "message.timeout.ms",
        "delivery.timeout.ms",
    ];
    address.configure(&mut setup, settings, &reserved);
    let acks = ["acks", "request.required.acks"].map(|name| address.config.get(name));
    if acks.into_iter().flatten().any(|acks| acks.trim().parse() == Ok(0)) {
        setup.refuse("with `acks` at 0, no broker would confirm a record");
    }
    let outlet = setup.outlet(Producer::new(address));
    KafkaSink { outlet, key: Vec::new(), payload: Vec::new(), text: String::new() }
}

/// What the closures `key` and `payload` may return.
#[diagnostic::on_unimplemented(
    message = "cannot write `{Self}` as the key or payload of a Kafka message",
    label = "expected text, bytes, a number, or an `Option` of one",
    note = "format it first, as in `|record| record.id.to_string()`"
)]
pub trait Part {
    /// Whether the closure was written. The default returns `()`.
    const IS_GIVEN: bool = true;

    fn bytes<'a>(&'a self, buffer: &'a mut Vec<u8>) -> Option<&'a [u8]>;
}

macro_rules! part {
    ($($part:ty),* => |$value:pat_param, $buffer:pat_param| $bytes:expr) => {$(
        #[diagnostic::do_not_recommend]
        impl Part for $part {
            #[inline]
            fn bytes<'a>(&'a self, $buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
                let $value = self;
                Some($bytes)
            }
        }
    )*};
}

part!(String, Vec<u8> => |value, _| value.as_ref());
part!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64, char, bool
=> |value, buffer| {
    buffer.clear();
    write!(buffer, "{value}").expect("a vector takes any write");
    buffer
});

#[diagnostic::do_not_recommend]
impl<P: Part> Part for Option<P> {
    #[inline]
    fn bytes<'a>(&'a self, buffer: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        self.as_ref()?.bytes(buffer)
    }
}

#[diagnostic::do_not_recommend]
impl Part for () {
    const IS_GIVEN: bool = false;

    #[inline]
    fn bytes<'a>(&'a self, _: &'a mut Vec<u8>) -> Option<&'a [u8]> {
        None
    }
}

/// Finds the bytes of a record that is bytes, by method resolution.
pub trait AsBytes<T: AsRef<[u8]>> {
    /// The bytes.
    #[inline(always)]
    fn dataflow_bytes<'r>(&self, record: &'r T) -> Option<&'r [u8]> {
        Some(record.as_ref())
    }
}

impl<T: AsRef<[u8]> + std::borrow::Borrow<[u8]>> AsBytes<T> for &Tag<T> {}

/// As [`AsBytes`], for every other record.
pub trait NotBytes<T> {
    /// None.
    #[inline(always)]
    fn dataflow_bytes<'r>(&self, _record: &'r T) -> Option<&'r [u8]> {
        None
    }
}

impl<T> NotBytes<T> for Tag<T> {}

/// The bytes of `record`, a reference, if it is bytes.
#[doc(hidden)]
#[macro_export]
macro_rules! __bytes {
    ($record:ident) => {{
        #[allow(unused_imports)]
        use $crate::wiring::{AsBytes as _, NotBytes as _};
        (&&$crate::wiring::Tag::of($record)).dataflow_bytes($record)
    }};
}

impl<T, K> Stream<T, K> {
    /// Declares `kafka_sink`.
    #[inline(always)]
    pub fn kafka_sink<Key: Part, Payload: Part>(
        self,
        step: Step<'_>,
        sink: &mut KafkaSink,
        show: impl Fn(&T, &mut String) -> fmt::Result,
        as_bytes: impl Fn(&T) -> Option<&[u8]>,
        mut key_of: impl FnMut(&T) -> Key,
        mut payload_of: impl FnMut(&T) -> Payload,
    ) -> impl FnMut(T) -> Flow {
        step.takes::<T>();
        move |record| {
            let (key, payload) = step.call(|| (key_of(&record), payload_of(&record)));
            let payload = match as_bytes(&record) {
                _ if Payload::IS_GIVEN => payload.bytes(&mut sink.payload),
                Some(bytes) => Some(bytes),
                None => {
                    sink.text.clear();
                    let shown = step.call(|| show(&record, &mut sink.text));
                    shown.map_err(|_| step.fail("formatting the record returned an error"))?;
                    Some(sink.text.as_bytes())
                }
            };
            let worker = step.worker();
            worker.outlets[sink.outlet].borrow_mut().send(key.bytes(&mut sink.key), payload, worker)
        }
    }
}
