//! Makes a message of a record.

use std::borrow::Borrow;
use std::fmt;
use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

/// What a writer takes. It may come from another worker.
#[derive(Debug, Serialize, Deserialize)]
pub struct Message {
    #[serde(with = "serde_bytes")]
    pub(super) key: Option<Vec<u8>>,
    #[serde(with = "serde_bytes")]
    pub(super) payload: Option<Vec<u8>>,
}

/// The message for `record`. Without a `payload`, that is the record's bytes, or else its text.
#[inline(always)]
pub fn kafka_message<T, Key: Part, Payload: Part>(
    record: &T,
    show: impl Fn(&T, &mut String) -> fmt::Result,
    as_bytes: impl Fn(&T) -> Option<&[u8]>,
    mut key_of: impl FnMut(&T) -> Key,
    mut payload_of: impl FnMut(&T) -> Payload,
) -> Result<Message, fmt::Error> {
    let key = key_of(record).into_bytes();
    let payload = match as_bytes(record) {
        _ if Payload::IS_GIVEN => payload_of(record).into_bytes(),
        Some(bytes) => Some(bytes.to_vec()),
        None => {
            let mut text = String::new();
            show(record, &mut text)?;
            Some(text.into())
        }
    };
    Ok(Message { key, payload })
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

    fn into_bytes(self) -> Option<Vec<u8>>;
}

macro_rules! part {
    ($($part:ty),* => |$value:ident| $bytes:expr) => {$(
        #[diagnostic::do_not_recommend]
        impl Part for $part {
            #[inline]
            fn into_bytes(self) -> Option<Vec<u8>> {
                let $value = self;
                Some(Vec::from($bytes))
            }
        }
    )*};
}

part!(String, Vec<u8> => |value| value);
part!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64, char, bool
    => |value| value.to_string());

#[diagnostic::do_not_recommend]
impl<P: Part> Part for Option<P> {
    #[inline]
    fn into_bytes(self) -> Option<Vec<u8>> {
        self?.into_bytes()
    }
}

#[diagnostic::do_not_recommend]
impl Part for () {
    const IS_GIVEN: bool = false;

    #[inline]
    fn into_bytes(self) -> Option<Vec<u8>> {
        None
    }
}

/// Names a record's type, so that method resolution chooses [`AsBytes`] or [`NotBytes`].
pub struct BytesTag<T>(PhantomData<fn() -> T>);

impl<T> BytesTag<T> {
    /// The tag of `record`'s type.
    #[inline(always)]
    pub fn of(_record: &T) -> Self {
        Self(PhantomData)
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

impl<T: AsRef<[u8]> + Borrow<[u8]>> AsBytes<T> for &BytesTag<T> {}

/// As [`AsBytes`], for every other record.
pub trait NotBytes<T> {
    /// None.
    #[inline(always)]
    fn dataflow_bytes<'r>(&self, _record: &'r T) -> Option<&'r [u8]> {
        None
    }
}

impl<T> NotBytes<T> for BytesTag<T> {}

/// The bytes of `record`, a reference, if it is bytes.
#[doc(hidden)]
#[macro_export]
macro_rules! __bytes {
    ($record:ident) => {{
        #[allow(unused_imports)]
        use $crate::wiring::{AsBytes as _, NotBytes as _};
        (&&$crate::wiring::BytesTag::of($record)).dataflow_bytes($record)
    }};
}
