//! Needs a broker behind TLS at `KAFKA_BROKERS`, and its certificate at `KAFKA_CERTIFICATE`.

use dataflow::dataflow;

use crate::support::{Topic, assert_fails, security};

#[test]
#[ignore = "needs a broker behind TLS: .ci/checks/kafka runs it"]
fn records_pass_only_if_the_certificate_is_trusted() {
    let topic = Topic::new(1);
    let ((brokers, name), config) = (topic.address(), security());
    dataflow! { elements("a", "b") -> kafka_sink(brokers, name, config = &config) }.run().unwrap();
    let read =
        dataflow! { kafka(brokers, name, group = name, config = &config) -> take(2) -> collect };
    assert_eq!(read.run().unwrap(), ["a", "b"]);

    let config = [("security.protocol", "ssl")];
    let job =
        dataflow! { kafka(brokers, name, group = name, config = config, timeout = 3s) -> print };
    assert_fails(job.run(), "certificate verify failed");
}
