use std::io::{Read, Write};
use std::net::TcpStream;

use super::super::connect;
use super::*;

fn with_other_secret(plan: &Plan) -> Plan {
    let mut twin = plan.twin();
    twin.cluster.key = Cluster::new(["a:1"], 0, "quite another secret").unwrap().key;
    twin
}

fn assert_hung_up(mut socket: TcpStream) {
    socket.set_read_timeout(Some(LONG / 2)).unwrap();
    let read = socket.read(&mut [0]).map_err(|error| error.kind());
    assert!(matches!(read, Ok(0) | Err(std::io::ErrorKind::ConnectionReset)), "{read:?}");
}

#[test]
fn a_process_calls_again_until_the_first_answers() {
    let [first, second, third] = plans();
    let [third, second] = [third, second].map(Plan::start);
    for _ in 0..4 {
        first.listener.accept().unwrap();
    }
    check_job([first.start(), second, third].map(|thread| thread.join().unwrap()));
}

#[test]
fn the_deadline_names_the_missing() {
    let [mut first, second, third] = plans();
    first.cluster = first.cluster.connect_within(Duration::from_millis(50));
    let missing = format!("\n  missing: {}\n  missing: {}", second.name(), third.name());
    assert_eq!(first.error(), format!("the cluster did not connect within 50ms{missing}"));
}

#[test]
fn waiting_can_be_cancelled() {
    let [first, _second] = plans();
    let identity = Identity::new(&first.cluster, JOB, 1);
    let outcome = connect_on(first.listener, identity, &|| true, Arc::new(drop));
    assert_contains(&outcome.err().unwrap().message, "cancelled");
}

#[test]
fn a_port_in_use_is_named() {
    let [plan] = plans();
    let error = connect(&plan.cluster, JOB, 1, &|| false, Arc::new(drop)).err().unwrap();
    assert_contains(&error.message, &format!("{} cannot listen", plan.name()));
}

#[test]
fn misconfigured_processes_are_told_why_and_disturb_nobody() {
    let [first, second] = plans();
    let refused = format!("{} refused {}: ", first.name(), second.name());
    let first = first.start();
    let mut longer_list = second.twin();
    longer_list.cluster.hosts.push("127.0.0.1:1".to_owned());
    for (plan, cause) in [
        (with_other_secret(&second), "the two processes have different secrets"),
        (
            Plan { job: b"other", ..second.twin() },
            "the two processes run different jobs: their text, types or inputs differ",
        ),
        (longer_list, "one process lists 3 hosts, and the other 2"),
    ] {
        assert_eq!(plan.error(), format!("{refused}{cause}"));
    }
    let mut duplicate = second.twin();
    duplicate.cluster = duplicate.cluster.connect_within(std::time::Duration::from_secs(1));
    let processes = [first, second.start()].map(|thread| thread.join().unwrap());
    assert_contains(&duplicate.error(), "another process 1 has already joined");
    check_job(processes);
}

#[test]
fn a_caller_outlasts_a_misconfigured_process_in_the_middle() {
    let [first, second, third] = plans();
    let wrong = with_other_secret(&second);
    let [first, third] = [first, third].map(Plan::start);
    let (socket, _) = second.listener.accept().unwrap();
    socket.set_nonblocking(true).unwrap();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let answer = runtime.block_on(async {
        let socket = tokio::net::TcpStream::from_std(socket).unwrap();
        super::super::handshake::answer(&Identity::new(&wrong.cluster, JOB, 1), &[], socket).await
    });
    assert_contains(&answer.err().unwrap().to_string(), "different secrets");
    check_job([first, second.start(), third].map(|thread| thread.join().unwrap()));
}

#[test]
fn strangers_delay_nobody() {
    let [first, second] = plans();
    let address = first.address();
    let first = first.start();
    let stranger = |words: &[u8]| {
        let mut socket = TcpStream::connect(address).unwrap();
        socket.write_all(words).unwrap();
        socket
    };
    assert_hung_up(stranger(b"GET / HTTP/1.1\r\n\r\n"));
    let waiting = [stranger(b""), stranger(b"dataflow clu")];
    check_job([first, second.start()].map(|thread| thread.join().unwrap()));
    waiting.into_iter().for_each(assert_hung_up);
}

#[test]
fn a_slow_drip_is_cut_off() {
    let [plan] = plans().map(Plan::impatient);
    let mut socket = TcpStream::connect(plan.address()).unwrap();
    let process = plan.connect().unwrap();
    let mut drip = b"dataflow cluster 1\n".iter().chain(&[1; 40]);
    let cut_off = drip.any(|&byte| {
        thread::sleep(SHORT / 4);
        socket.write_all(&[byte]).is_err()
    });
    assert!(cut_off);
    check_job([process]);
}
