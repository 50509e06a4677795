//! The end of a stream reaches every worker, however late it comes and whatever follows it.

use std::time::Duration;

use dataflow::dataflow;

async fn slowly<T>(value: T) -> T {
    tokio::time::sleep(Duration::from_millis(20)).await;
    value
}

#[test]
fn futures_that_the_last_results_start_are_awaited() {
    for workers in 1..=3 {
        let job = dataflow! {
            #![parallel(workers)]
            iter(0..100_i64)
                -> timestamps(|n| *n)
                -> window(all)
                -> count
                -> map_async(4, slowly)
                -> collect
        };
        assert_eq!(job.run().unwrap(), [100]);
    }
}

#[test]
fn a_stream_that_ends_with_its_futures_fires_beside_a_quiet_one() {
    let (_open, quiet) = tokio::sync::mpsc::channel::<u8>(1);
    let (sender, counts) = std::sync::mpsc::channel();
    let job = dataflow! {
        #![parallel(2)]
        elements(1, 1)
            -> map_async(2, slowly)
            -> key_by(|n| *n)
            -> window(all)
            -> count
            -> for_each(move |count| sender.send(count).unwrap());
        channel(quiet) -> for_each(drop)
    }
    .spawn();
    assert_eq!(counts.recv_timeout(Duration::from_secs(60)), Ok((1, 2)));
    job.cancel();
}
