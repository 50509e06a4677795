use super::super::local_allocators;
use super::*;

#[test]
fn three_processes_exchange_on_the_fewest_workers_offered() {
    let mut plans = plans::<3>();
    (plans[0].workers, plans[2].workers) = (5, 3);
    let processes = connected(plans);
    let shapes = processes.each_ref().map(|one| (one.link.place().0, one.allocators.len()));
    assert_eq!(shapes, [(0, 2), (1, 2), (2, 2)]);
    check_job(processes);
}

#[test]
fn a_cluster_of_one_works() {
    check_job(connected(plans::<1>()));
}

#[test]
fn workers_exchange_without_a_cluster() {
    on_threads(local_allocators(3), |allocator| {
        check_exchange(&mut build_worker(allocator, Default::default()))
    });
}

#[test]
fn idle_processes_keep_each_other_alive() {
    let processes = connected(plans::<2>().map(Plan::impatient));
    thread::sleep(SHORT * 3 / 2);
    check_job(processes);
}

#[test]
fn any_process_can_ask_the_others_to_stop() {
    let processes = connected(plans::<3>());
    for (index, process) in processes.iter().enumerate() {
        process.link.request_stop();
        for other in [1, 2].map(|step| &processes[(index + step) % 3]) {
            assert_eq!(other.events.recv_timeout(LONG), Ok(Event::StopRequested));
        }
    }
    check_job(processes);
}
