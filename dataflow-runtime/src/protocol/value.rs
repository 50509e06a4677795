//! A connector's position, or what a writer has prepared, without its type.

use std::any::Any;
use std::sync::Arc;

use dataflow_core::Value;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Result;
use crate::cbor;
use crate::graph::short_type_name;

/// It is encoded only for a checkpoint or another process, with its field names.
#[derive(Clone)]
pub(crate) struct AnyValue(Arc<dyn Stored>);

trait Stored: Any + Send + Sync {
    fn encode(&self) -> cbor::Result<Vec<u8>>;
}

impl<T: Value> Stored for T {
    fn encode(&self) -> cbor::Result<Vec<u8>> {
        match (self as &dyn Any).downcast_ref() {
            Some(Encoded(bytes)) => Ok(bytes.clone()),
            // Only `#![checkpoint]` and clusters ask, so other jobs are spared the code.
            None if cfg!(feature = "checkpoint") => cbor::to_vec(self),
            None => Ok(Vec::new()),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Encoded(Vec<u8>);

impl AnyValue {
    pub fn new(value: impl Value) -> Self {
        Self(Arc::new(value))
    }

    pub fn into_typed<T: Value>(self) -> Result<T, String> {
        let stored: Arc<dyn Any + Send + Sync> = self.0;
        #[cfg(feature = "checkpoint")]
        if let Some(Encoded(bytes)) = stored.downcast_ref() {
            return cbor::from_slice(bytes).map_err(|error| {
                format!(
                    "what was saved is no `{}`: {error}",
                    short_type_name(std::any::type_name::<T>())
                )
            });
        }
        Ok(Arc::unwrap_or_clone(stored.downcast().expect("it comes from the same connector")))
    }

    pub fn to_bytes(&self) -> cbor::Result<Vec<u8>> {
        self.0.encode()
    }

    /// The same value, in a form whose serialization cannot fail.
    pub fn encoded(&self) -> cbor::Result<Self> {
        self.to_bytes().map(|bytes| Self::new(Encoded(bytes)))
    }
}

impl Serialize for AnyValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.to_bytes().map_err(serde::ser::Error::custom)?)
    }
}

/// Postcard reads bytes as it does a list of them.
impl<'de> Deserialize<'de> for AnyValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(|bytes| Self::new(Encoded(bytes)))
    }
}
