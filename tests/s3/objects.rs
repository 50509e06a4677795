//! What checkpoints and `files` rely on: conditional puts, listings, ranges and retries.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::Duration;

use dataflow::connector::{GiveUp, Objects, Remote};
use dataflow_s3::Bucket;

use crate::s3::{KEY, SECRET, Server, passed};

fn never() -> GiveUp {
    Arc::new(|_| false)
}

fn open(url: &str) -> Arc<dyn Objects> {
    dataflow_s3::open(url, never()).unwrap()
}

#[test]
fn objects_keep_their_contract() {
    let server = Server::start();
    passed(server.client("objects::contract").output().unwrap());
    assert_eq!(server.keys("job/"), ["job/a", "job/inner/c"]);
    assert_eq!(server.get("job/a"), b"first");
    passed(server.client("objects::patterns_and_downloads").output().unwrap());
}

#[tokio::test]
#[ignore = "a client"]
async fn contract() {
    let place = open("s3://bucket/job/");
    assert_eq!(place.list().unwrap(), [""; 0]);
    place.create("a", b"first").unwrap();
    place.create("b", b"").unwrap();
    open("s3://bucket/job/inner").create("c", b"below").unwrap();
    open("s3://bucket/job2").create("d", b"beside").unwrap();
    for bytes in [&b"first"[..], b"second"] {
        assert_eq!(place.create("a", bytes).unwrap_err().kind(), ErrorKind::AlreadyExists);
    }
    assert_eq!(place.list().unwrap(), ["a", "b"]);
    assert_eq!(place.read("a", Some(1..4)).unwrap(), b"irs");
    assert_eq!(place.read("b", None).unwrap(), b"");
    place.remove("b").and(place.remove("b")).unwrap();
    assert_eq!(place.read("b", None).unwrap_err().kind(), ErrorKind::NotFound);

    let place = open("s3://bucket");
    let winners = std::thread::scope(|scope| {
        let place = &place;
        let rivals =
            [1, 2, 3, 4].map(|n| scope.spawn(move || place.create("lock", &[n]).map(|()| n)));
        Vec::from_iter(rivals.into_iter().filter_map(|rival| rival.join().unwrap().ok()))
    });
    assert_eq!(place.read("lock", None).unwrap(), winners);
}

#[test]
#[ignore = "a client"]
fn patterns_and_downloads() {
    let (bucket, _) = Bucket::open("s3://bucket", never()).unwrap();
    let bytes = Vec::from_iter((0..300_000_u32).map(|n| (n % 251) as u8));
    for key in ["logs/a 100%.log", "logs/b.txt", "logs/.hidden", "logs/old/c.log", "logs2/d.log"] {
        bucket.put(key, bytes.clone()).unwrap();
    }
    let keys =
        |pattern| Vec::from_iter(bucket.matching(pattern).unwrap().into_iter().map(|it| it.key));
    assert_eq!(keys("logs"), ["logs/a 100%.log", "logs/b.txt"]);
    assert_eq!(keys("logs/**/*.log"), ["logs/a 100%.log", "logs/old/c.log"]);
    assert_eq!(keys("log*/?.log"), ["logs2/d.log"]);
    assert_eq!(keys("nothing"), [""; 0]);

    let download = Remote::open(&bucket, "logs/b.txt").unwrap();
    assert!(download.range(7..download.size()).unwrap() == bytes[7..]);
    bucket.put("logs/b.txt", b"other".to_vec()).unwrap();
    assert!(download.range(0..3).unwrap_err().to_string().contains("was replaced"));
}

#[test]
fn an_outage_and_a_lost_answer_are_ridden_out() {
    let server = Server::start();
    server.link.cut();
    passed(server.client("objects::gives_up").output().unwrap());
    let (before, client) =
        (server.link.refused(), server.client("objects::creates").spawn().unwrap());
    while server.link.refused() < before + 6 {
        std::thread::sleep(Duration::from_millis(20));
    }
    server.link.lose_answer_to(b"PUT /bucket/job/a");
    server.link.restore();
    let said = passed(client.wait_with_output().unwrap());
    assert!(said.contains("cannot reach s3://bucket/job/a, and will try again"), "{said}");
    assert!(server.link.refused() > before + 6);
    assert_eq!(server.get("job/a"), b"mine");
}

#[test]
#[ignore = "a client"]
fn creates() {
    open("s3://bucket/job").create("a", b"mine").unwrap();
}

#[test]
#[ignore = "a client"]
fn gives_up() {
    let give_up = Arc::new(|waited| waited > Duration::from_millis(300));
    let error = dataflow_s3::open("s3://bucket/job", give_up).unwrap().list().unwrap_err();
    assert!(error.to_string().starts_with("gave up waiting"), "{error}");
}

#[test]
fn wrong_settings_fail_at_once_and_show_no_credentials() {
    let server = Server::start();
    for (variable, value, expected) in [
        ("AWS_ACCESS_KEY_ID", "wrong-key", "check AWS_ACCESS_KEY_ID"),
        ("AWS_SECRET_ACCESS_KEY", "wrong-secret", "check AWS_SECRET_ACCESS_KEY"),
        ("PLACE", "s3://missing/job", "there is no such bucket"),
        ("PLACE", "s3://wrong-key:wrong-secret@bucket/job", "expected s3://bucket/prefix"),
    ] {
        let mut client = server.client("objects::fails");
        let said =
            passed(client.env("PLACE", "s3://bucket/job").env(variable, value).output().unwrap());
        assert!(said.contains(expected), "{said}");
        assert!(![KEY, SECRET, "wrong-", "try again"].iter().any(|it| said.contains(it)), "{said}");
    }
}

#[test]
#[ignore = "a client"]
fn fails() {
    let place = dataflow_s3::open(&std::env::var("PLACE").unwrap(), never());
    let error = place.and_then(|place| place.read("a", None)).unwrap_err();
    assert_ne!(error.kind(), ErrorKind::NotFound);
    println!("{error} {error:?}");
}
