use std::io::Write;

use timely::communication::networking::MessageHeader;

use super::super::frame::Kind;
use super::super::handshake::{self, Peer};
use super::*;

/// Joins `callee` as `plan` would, and then does nothing, as if frozen.
fn mock(plan: &Plan, callee: usize) -> Peer {
    let identity = Identity::new(&plan.cluster, plan.job, plan.workers);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(handshake::call(&identity, callee)).unwrap_or_else(|cause| panic!("{cause}"))
}

/// Returns a process, its mock peer, and the name of the latter.
fn facing_a_mock() -> (Process, Peer, String) {
    let [first, second] = plans().map(Plan::impatient);
    let first = first.start();
    let peer = mock(&second, 0);
    (first.join().unwrap(), peer, second.name())
}

fn send(peer: &mut Peer, kind: Kind, payload: &[u8]) {
    peer.socket.write_all(peer.sealer.seal(kind, payload).unwrap()).unwrap();
}

fn abandon_exchange(worker: &mut Worker) {
    start_exchange(worker);
    for _ in 0..3 {
        worker.step();
    }
    assert!(worker.has_dataflows());
}

/// Returns the failure, having checked that timely's threads ended without a panic.
fn check_fails(mut process: Process) -> String {
    let failure = process.failure();
    process.run(abandon_exchange);
    process.link.join_timely_threads();
    assert_eq!(process.link.finish(Err("a consequence")).unwrap_err().message, failure);
    assert_eq!(process.events.try_recv(), Err(mpsc::TryRecvError::Disconnected));
    failure
}

#[test]
fn a_failure_reaches_every_other_process() {
    let plans = plans::<3>();
    let expected = format!("{} failed: the disk is full", plans[1].name());
    let [first, mut second, third] = connected(plans);
    second.run(abandon_exchange);
    assert_eq!(second.link.finish(Err("the disk is full")), Ok(()));
    assert_eq!([first, third].map(check_fails), [expected.as_str(); 2]);
}

#[test]
fn a_finished_process_waits_to_learn_of_a_later_failure() {
    let plans = plans::<2>();
    let expected = format!("{} failed: cannot commit", plans[1].name());
    let outcomes = on_threads(connected(plans), |mut process| {
        process.run(check_exchange);
        let outcome = [Ok(()), Err("cannot commit")][process.link.place().0];
        process.link.finish(outcome).map_err(|it| it.message)
    });
    assert_eq!(outcomes, [Err(expected), Ok(())]);
}

#[test]
fn a_dropped_link_fails_the_others() {
    let [first, mut second] = connected(plans());
    second.run(abandon_exchange);
    drop(second);
    assert_contains(&check_fails(first), "failed: it abandoned the job");
}

#[test]
fn a_frozen_peer_is_named() {
    let (process, _peer, name) = facing_a_mock();
    assert_eq!(check_fails(process), format!("{name} is lost: it has sent nothing for 2s"));
}

#[test]
fn a_peer_that_freezes_after_its_goodbye_does_not_hold_a_writer() {
    let (mut process, mut peer, name) = facing_a_mock();
    send(&mut peer, Kind::GOODBYE, &[]);
    process.run(|worker| {
        worker.dataflow::<u64, _, _>(|scope| {
            ["x".repeat(8 << 20)].to_stream(scope).exchange(|_| 3);
        });
        worker.step();
    });
    assert_contains(&process.link.finish(Ok(())).unwrap_err().message, &format!("{name} is lost"));
}

#[test]
fn a_peer_killed_within_a_message_is_named() {
    let (process, mut peer, name) = facing_a_mock();
    let header = MessageHeader {
        channel: 0,
        source: 2,
        target_lower: 0,
        target_upper: 1,
        length: 1000,
        seqno: 0,
    };
    let mut torn = Vec::new();
    header.write_to(&mut torn).unwrap();
    torn.extend([0xff; 990]);
    send(&mut peer, Kind::DATA, &torn);
    drop(peer);
    assert_contains(&check_fails(process), &format!("{name} is lost"));
}

#[test]
fn frames_are_unreadable_and_cannot_be_repeated() {
    let (process, mut peer, name) = facing_a_mock();
    let frame = peer.sealer.seal(Kind::HEARTBEAT, b"in the clear").unwrap().repeat(2);
    assert!(!String::from_utf8_lossy(&frame).contains("in the clear"));
    peer.socket.write_all(&frame).unwrap();
    assert_eq!(check_fails(process), format!("{name} is lost: a message was altered on its way"));
}

#[test]
fn a_loss_that_one_process_sees_is_passed_on() {
    let [first, second, third] = plans();
    let threads = [first, second].map(Plan::start);
    let [to_first, to_second] = [0, 1].map(|callee| mock(&third, callee));
    let [first, second] = threads.map(|thread| thread.join().unwrap());
    drop(to_first);
    let failure = second.failure();
    assert_contains(&failure, &format!("{} is lost", third.name()));
    assert_eq!(check_fails(first), failure);
    drop(to_second);
    let mut second = second;
    second.run(abandon_exchange);
    assert_eq!(second.link.finish(Ok(())).unwrap_err().message, failure);
}

#[test]
fn a_peer_lost_before_the_cluster_is_complete_is_named() {
    let [first, second, _third] = plans();
    let waiting = thread::spawn(|| first.error());
    drop(mock(&second, 0));
    assert_contains(&waiting.join().unwrap(), &format!("{} is lost", second.name()));
}
