//! A table so large that its updates are put off is saved with all of them.

use dataflow::dataflow;

use crate::{Desk, Fuse};

#[test]
fn updates_that_were_put_off_are_saved() {
    const KEYS: u64 = 6001;
    let key_of = |index: u64| format!("a key that is too long to pack: {}", index % KEYS);
    let desk = Desk::new();
    let folder = desk.path("state");
    let run = |records| {
        let fuse = &Fuse::after(records);
        let job = dataflow! {
            #![checkpoint(folder)]
            let keyed = iter(0..3 * KEYS)
                -> inspect(|_| fuse.burn())
                -> timestamps(|_| 0)
                -> key_by(|i| key_of(*i));
            keyed -> window(all) -> count -> collect;
            keyed
                -> window(tumbling(1s), late = drop)
                -> count
                -> map(|(key, _, n)| (key, n))
                -> collect;
        };
        job.batch_limit(10).stop_on(fuse.blown.notified()).run().unwrap()
    };
    assert_eq!(run(9000), (Vec::new(), Vec::new()), "the job was not interrupted");
    let expected = Vec::from_iter((0..KEYS).map(|index| (key_of(index), 3)));
    assert!(run(usize::MAX) == (expected.clone(), expected));
}
