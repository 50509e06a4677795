use std::path::Path;

use dataflow::{Job, dataflow};

use crate::sharing::spawn_cluster;
use crate::support::{Seen, Topic, assert_fails, await_read, eventually};

/// Sums each key's numbers by window, where a number is its own time.
fn sums(topic: &Topic, folder: &Path, workers: usize) -> Job<'static> {
    let ((brokers, name), state, output) =
        (topic.address(), folder.join("state"), folder.join("sums"));
    macro_rules! job {
        ($($setting:tt)*) => {
            dataflow! {
                $($setting)*
                #![checkpoint(state, every = 20ms)]
                kafka(brokers, name, group = name) -> parse::<i64> -> timestamps(|time| *time)
                    -> key_by(|time| time % 2) -> window(tumbling(100ms), late = drop) -> sum(|time| *time)
                    -> map(|(key, window, sum)| format!("{} {key} {sum}", window.start)) -> write(output)
            }
        };
    }
    if workers == 1 { job!() } else { job!(#![parallel(workers)]) }
}

fn written(folder: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(folder.join("sums")).unwrap_or_default();
    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    lines.sort();
    lines
}

#[test]
fn results_are_written_once_however_the_runs_end() {
    let (topic, folder, mut rng) =
        (Topic::new(3), tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(3));
    for run in 0..6 {
        for partition in 0..3 {
            topic.send_singly(partition, (run * 150..(run + 1) * 150).step_by(25));
        }
        let jobs = match [1, 0, 2, 0, 0, 3][run as usize] {
            0 => spawn_cluster(rng.usize(2..4), |_| sums(&topic, folder.path(), 2)),
            workers => vec![sums(&topic, folder.path(), workers).spawn()],
        };
        await_read(&jobs[0], run * 18 + rng.u64(1..=18));
        if run % 3 == 2 || run == 3 {
            jobs[0].stop();
        } else {
            jobs[rng.usize(..jobs.len())].cancel();
        }
        jobs.into_iter().for_each(|job| drop(job.join()));
        // The checkpoint counts, whatever the group says.
        topic.commit(0, 0);
    }
    (0..3).for_each(|partition| topic.send(partition, [5000]));
    let job = sums(&topic, folder.path(), 1).spawn();
    eventually(|| topic.committed() == [37; 3]);
    job.stop();
    job.join().unwrap();

    let sum = |start: u64, key| {
        3 * (start..start + 100).step_by(25).filter(|time| time % 2 == key).sum::<u64>()
    };
    let windows = (0..900)
        .step_by(100)
        .flat_map(|start| [0, 1].map(|key| format!("{start} {key} {}", sum(start, key))));
    let mut expected: Vec<_> = windows.collect();
    expected.sort();
    assert_eq!(written(folder.path()), expected);
}

#[test]
fn a_silent_partition_keeps_its_watermark_through_a_restart() {
    let (topic, folder) = (Topic::new(2), tempfile::tempdir().unwrap());
    topic.send(0, [2]);
    topic.send(1, [4, 900]);
    let job = sums(&topic, folder.path(), 1).spawn();
    await_read(&job, 3);
    job.stop();
    job.join().unwrap();
    assert_eq!((written(folder.path()), topic.committed()), (vec![], vec![1, 2]));

    topic.send(0, [200]);
    let job = sums(&topic, folder.path(), 1).spawn();
    eventually(|| written(folder.path()) == ["0 0 6"]);
    job.stop();
    job.join().unwrap();
}

#[test]
fn a_new_topic_of_the_same_name_is_refused() {
    let (topic, folder) = (Topic::mocked(1), tempfile::tempdir().unwrap());
    topic.send(0, [2]);
    let job = sums(&topic, folder.path(), 1).spawn();
    await_read(&job, 1);
    job.stop();
    job.join().unwrap();

    let topic = Topic::mocked_as(topic.name, 1);
    topic.send(0, [4, 6, 900]);
    assert_fails(sums(&topic, folder.path(), 1).run(), "the topic was made anew");
    assert_eq!((written(folder.path()), topic.committed()), (vec![], vec![0]));
}

/// `format-1/` was saved after the first messages below, when the first window had fired.
#[test]
fn a_checkpoint_of_the_first_format_resumes() {
    let (topic, folder) = (Topic::mocked_as("times".into(), 3), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("checkpoint-1"), include_bytes!("format-1/checkpoint-1"))
        .unwrap();
    for partition in 0..3 {
        topic.send_singly(partition, (0..125 + 25 * partition).step_by(25));
        topic.send(partition, [175, 5000]);
    }
    let ((brokers, name), (seen, results)) = (topic.address(), Seen::pair());
    let job = dataflow! {
        #![parallel(2)]
        #![checkpoint(folder.path())]
        kafka(brokers, name, group = name)
            -> parse::<i64>
            -> timestamps(|time| *time)
            -> key_by(|time| time % 2)
            -> window(tumbling(100ms), late = drop)
            -> sum(|time| *time)
            -> for_each(move |(key, window, sum)| seen.push((window.start, key, sum)))
    }
    .spawn();
    let mut sums = results.at_least(2);
    sums.sort_unstable();
    assert_eq!(sums, [(100, 0, 3 * 100 + 150), (100, 1, 2 * 125 + 3 * 175)]);
    job.stop();
    job.join().unwrap();
}
