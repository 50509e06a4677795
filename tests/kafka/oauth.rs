use std::io;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use dataflow::dataflow;

use crate::proxy::{Link, Proxy};
use crate::support::{Topic, assert_fails, await_read, eventually};

const WITHOUT_TLS: [(&str, &str); 1] = [("security.protocol", "sasl_plaintext")];

fn token(text: &str) -> io::Result<(String, Duration)> {
    Ok((text.to_owned(), Duration::from_secs(3600)))
}

#[test]
fn sources_and_sinks_log_in_with_their_tokens() {
    let topic = Topic::mocked(1);
    let (proxy, name) = (Proxy::new(&topic), &topic.name);
    let job = dataflow! {
        elements("a")
            -> kafka_sink(proxy.brokers, name, token = || token("writer"), config = WITHOUT_TLS);
        kafka(proxy.brokers, name, group = name, token = || token("reader"), config = WITHOUT_TLS)
            -> take(1)
            -> collect
    };
    assert_eq!(job.run().unwrap(), ["a"]);
    let mut logins = proxy.logins.at_least(2);
    logins.sort();
    logins.dedup();
    assert_eq!(logins, ["reader", "writer"]);
}

#[test]
fn a_token_is_renewed_before_it_expires() {
    let topic = Topic::mocked(1);
    topic.send(0, ["a"]);
    let (proxy, name, tokens) = (Proxy::new(&topic), &topic.name, AtomicU32::new(0));
    let next = move || {
        io::Result::Ok((tokens.fetch_add(1, Ordering::Relaxed).to_string(), Duration::from_secs(3)))
    };
    let job = dataflow! {
        kafka(proxy.brokers, name, group = name, token = next, config = WITHOUT_TLS)
            -> for_each(drop)
    }
    .spawn();
    await_read(&job, 1);
    // A client logs in only as it connects.
    (1..=2).for_each(|broker| proxy.set_link(broker, Link::Closed));
    std::thread::sleep(Duration::from_secs(4));
    (1..=2).for_each(|broker| proxy.set_link(broker, Link::Open));
    eventually(|| proxy.logins.at_least(1).last().unwrap() != "0");
    topic.send(0, ["b"]);
    await_read(&job, 2);
    job.cancel();
}

#[test]
fn a_missing_token_is_named_as_the_cause() {
    let topic = Topic::mocked(1);
    let (proxy, name) = (Proxy::new(&topic), &topic.name);
    let job = dataflow! {
        kafka(
            proxy.brokers,
            name,
            group = name,
            token = || Err("the issuer is down"),
            timeout = 2s,
            config = WITHOUT_TLS
        )
        -> print
    };
    assert_fails(job.run(), "the issuer is down");

    let config = [WITHOUT_TLS[0], ("sasl.mechanism", "OAUTHBEARER")];
    let job = dataflow! { elements(1) -> kafka_sink(proxy.brokers, name, config = config) };
    assert_fails(job.run(), "OAUTHBEARER needs a token");
    let config = [("security.protocol", "ssl")];
    let job = dataflow! {
        elements(1) -> kafka_sink(proxy.brokers, name, token = || token("a"), config = config)
    };
    assert_fails(job.run(), "`token` is for SASL's OAUTHBEARER");
}
