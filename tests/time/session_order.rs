//! Sessions of one input are applied at once or held for the batch's end, with the same outcome.

use dataflow::dataflow;

#[test]
fn batches_change_neither_the_sessions_nor_their_order() {
    for seed in 0..20 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let jitter = [1, 8, 30][seed as usize % 3];
        let records = Vec::from_iter((0..600).map(|i| (i / 4 - rng.i64(0..jitter), rng.u8(0..40))));
        let run = |limit| {
            let job = dataflow! {
                iter(records.clone())
                    -> timestamps(|r| r.0, lag = 2ms)
                    -> key_by(|r| r.1)
                    -> window(session(10ms), late = late)
                    -> count
                    -> collect;
                late -> collect;
            };
            job.batch_limit(limit).run().unwrap()
        };
        let (sessions, late) = run(1);
        assert_eq!(sessions.iter().map(|session| session.2).sum::<u64>(), 600 - late.len() as u64);
        for limit in [7, 1000] {
            assert_eq!(run(limit), (sessions.clone(), late.clone()), "seed {seed}, limit {limit}");
        }
    }
}
