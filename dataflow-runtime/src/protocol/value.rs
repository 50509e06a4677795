//! A connector's position, or what a writer has prepared, without its type.

use std::any::Any;
use std::sync::Arc;

use dataflow_core::Value;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Result;
use crate::graph::short_type_name;

/// It is encoded only for a checkpoint or another process: as MessagePack, with its field names.
#[derive(Clone)]
pub(crate) struct AnyValue(Arc<dyn Stored>);

trait Stored: Any + Send + Sync {
    #[cfg(feature = "checkpoint")]
    fn encode(&self) -> Result<Vec<u8>, String>;
}

impl<T: Value> Stored for T {
    #[cfg(feature = "checkpoint")]
    fn encode(&self) -> Result<Vec<u8>, String> {
        if let Some(Encoded(bytes)) = (self as &dyn Any).downcast_ref() {
            return Ok(bytes.clone());
        }
        let mut serializer = rmp_serde::Serializer::new(Vec::new()).with_struct_map();
        self.serialize(&mut serializer).map_err(|error| error.to_string())?;
        Ok(serializer.into_inner())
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
            return rmp_serde::from_slice(bytes).map_err(|error| {
                format!(
                    "what was saved is no `{}`: {error}",
                    short_type_name(std::any::type_name::<T>())
                )
            });
        }
        Ok(Arc::unwrap_or_clone(stored.downcast().expect("it comes from the same connector")))
    }
}

#[cfg(feature = "checkpoint")]
const _: () = {
    impl AnyValue {
        /// The same value, in a form whose serialization cannot fail.
        pub fn encoded(&self) -> Result<Self, String> {
            self.0.encode().map(|bytes| Self::new(Encoded(bytes)))
        }
    }

    impl Serialize for AnyValue {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.serialize_bytes(&self.0.encode().map_err(serde::ser::Error::custom)?)
        }
    }

    impl<'de> Deserialize<'de> for AnyValue {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            serde_bytes::deserialize(deserializer).map(|bytes| Self::new(Encoded(bytes)))
        }
    }
};
