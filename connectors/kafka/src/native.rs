//! Safe forms of what `rdkafka` lacks: a queue for several partitions whose errors name their
//! partition and offset, and a topic's ID.

use std::ffi::{CString, c_int, c_void};
use std::marker::PhantomData;
use std::time::Duration;
use std::{ptr, slice};

use rdkafka::ClientContext;
use rdkafka::bindings::*;
use rdkafka::client::Client;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode as Code};

use crate::KafkaMessage;

/// What tells a topic from an earlier one of the same name.
pub(crate) type TopicId = [i64; 2];

/// An object of librdkafka, which is not null, and the function that destroys it.
struct Owned<T>(*mut T, unsafe extern "C" fn(*mut T));

impl<T> Owned<T> {
    /// # Safety
    ///
    /// `object` is null, or the caller owns it and `destroy` is its destructor.
    unsafe fn new(object: *mut T, destroy: unsafe extern "C" fn(*mut T)) -> Option<Self> {
        (!object.is_null()).then(|| Self(object, destroy))
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: as `new` requires.
        unsafe { self.1(self.0) }
    }
}

/// A queue of a client, which outlives it.
pub(crate) struct Queue<'c> {
    client: *mut rd_kafka_t,
    queue: Owned<rd_kafka_queue_t>,
    topic: CString,
    _client: PhantomData<&'c ()>,
}

impl<'c> Queue<'c> {
    pub fn new(client: &'c Client<impl ClientContext>, topic: &str) -> Self {
        let (client, topic) = (client.native_ptr(), CString::new(topic).expect("it is validated"));
        // SAFETY: the client is alive, and the new queue is ours.
        let queue = unsafe { Owned::new(rd_kafka_queue_new(client), rd_kafka_queue_destroy) };
        Self { client, queue: queue.expect("librdkafka aborts first"), topic, _client: PhantomData }
    }

    /// Has a consumer put what it fetches from `partition` here.
    pub fn receive_from(&self, partition: i32) {
        // SAFETY: the client is alive. The handle is ours, and the forwarding outlasts it.
        unsafe {
            let handle = rd_kafka_queue_get_partition(self.client, self.topic.as_ptr(), partition);
            let handle = Owned::new(handle, rd_kafka_queue_destroy).expect("it is a consumer");
            rd_kafka_queue_forward(handle.0, self.queue.0);
        }
    }

    pub fn poll(&self, timeout: Duration) -> Option<Fetched<'_>> {
        // SAFETY: the queue is alive, and the message is ours.
        let message = unsafe {
            let message = rd_kafka_consume_queue(self.queue.0, millis(timeout));
            Owned::new(message, rd_kafka_message_destroy)
        };
        Some(Fetched(message?, PhantomData))
    }

    /// Asks `broker` for the topic's ID. Those before Kafka 2.8 have none.
    pub fn topic_id(self, broker: i32, timeout: Duration) -> KafkaResult<Option<TopicId>> {
        let failed = KafkaError::MetadataFetch;
        // SAFETY: the request copies the names and the options. The descriptions and their IDs
        // belong to the event, which lives to the end of the block. No error text is asked for.
        unsafe {
            let names = rd_kafka_TopicCollection_of_topic_names(&mut self.topic.as_ptr(), 1);
            let names = Owned(names, rd_kafka_TopicCollection_destroy);
            let operation = rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS;
            let options = rd_kafka_AdminOptions_new(self.client, operation);
            let options = Owned(options, rd_kafka_AdminOptions_destroy);
            rd_kafka_AdminOptions_set_broker(options.0, broker, ptr::null_mut(), 0);
            let timeout = millis(timeout);
            rd_kafka_AdminOptions_set_request_timeout(options.0, timeout, ptr::null_mut(), 0);
            rd_kafka_DescribeTopics(self.client, names.0, options.0, self.queue.0);

            let event = rd_kafka_queue_poll(self.queue.0, timeout);
            let event = Owned::new(event, rd_kafka_event_destroy);
            let event = event.ok_or(failed(Code::OperationTimedOut))?;
            let result = rd_kafka_event_DescribeTopics_result(event.0);
            match rd_kafka_event_error(event.0).into() {
                Code::NoError if !result.is_null() => {}
                Code::UnsupportedFeature => return Ok(None),
                code => return Err(failed(code)),
            }
            let mut count = 0;
            let topics = rd_kafka_DescribeTopics_result_topics(result, &mut count);
            if count == 0 {
                return Err(failed(Code::UnknownTopic));
            }
            let error = rd_kafka_TopicDescription_error(*topics);
            if !error.is_null() {
                return Err(failed(rd_kafka_error_code(error).into()));
            }
            let id = rd_kafka_TopicDescription_topic_id(*topics);
            let high = rd_kafka_Uuid_most_significant_bits(id);
            Ok(Some([high, rd_kafka_Uuid_least_significant_bits(id)]).filter(|id| *id != [0, 0]))
        }
    }
}

/// A message, or an error of a partition, such as its end.
pub(crate) struct Fetched<'q>(Owned<rd_kafka_message_t>, PhantomData<&'q ()>);

impl Fetched<'_> {
    /// Unless the code is `NoError`, only the partition and the offset mean anything.
    pub fn get(&self) -> (Code, KafkaMessage<'_>) {
        // SAFETY: the message owns its key and payload, which are null or have the given lengths.
        unsafe {
            let raw = &*self.0.0;
            let bytes = |start: *mut c_void, length| {
                (!start.is_null()).then(|| slice::from_raw_parts(start.cast::<u8>(), length))
            };
            let timestamp = rd_kafka_message_timestamp(raw, ptr::null_mut());
            let message = KafkaMessage {
                key: bytes(raw.key, raw.key_len),
                payload: bytes(raw.payload, raw.len),
                partition: raw.partition,
                offset: raw.offset,
                timestamp: (timestamp != -1).then_some(timestamp),
            };
            (raw.err.into(), message)
        }
    }
}

fn millis(duration: Duration) -> c_int {
    duration.as_millis().try_into().unwrap_or(c_int::MAX)
}
