//! What `#![parallel]` adds to a plan.

use std::num::NonZeroUsize;
use std::thread;

use super::plan::{Node, Plan, Unblamed};
use super::{Job, Program, conclude};
use crate::cluster::Cluster;
use crate::graph::Site;
use crate::parallel::{Port, StageBody, run_process};
use crate::protocol::{Call, Flow, Result};
use crate::worker::Deployment;

/// Every worker reports to every other in each epoch, so more would only slow a job.
const MAX_WORKERS: usize = 256;

impl<'a> Plan<'a> {
    /// Says for each node, in order, its stage and which workers run it.
    pub fn place(&mut self, places: &[(usize, Site)]) {
        for (node, &place) in self.draft.graph.nodes.iter_mut().zip(places) {
            (node.behavior.stage, node.behavior.site) = place;
        }
    }

    /// Adds a step that the user has not written.
    pub fn added_step(
        &mut self,
        input: Node,
        kind: &'static str,
        text: &'static str,
        line: u32,
    ) -> Node {
        let node = self.step(input, kind, text, line);
        self.at(node).behavior().is_added = true;
        node
    }

    /// Adds an exchange.
    pub fn exchange(&mut self, input: Node, text: &'static str, line: u32) -> Node {
        let node = self.added_step(input, "exchange", text, line);
        self.at(node).behavior().is_exchange = true;
        node
    }

    /// Says how many workers this process runs: one for each core, if no number is given.
    pub fn set_workers(&mut self, workers: Option<usize>) {
        let cores =
            || thread::available_parallelism().map_or(1, NonZeroUsize::get).min(MAX_WORKERS);
        let workers = workers.unwrap_or_else(cores);
        if !(1..=MAX_WORKERS).contains(&workers) {
            self.refuse(format_args!(
                "`#![parallel]` takes 1 to {MAX_WORKERS} workers, not {workers}"
            ));
        }
        self.workers = Some(workers.clamp(1, MAX_WORKERS));
    }

    /// Makes a state for each stage of each of this process's workers.
    pub fn for_each_task<S, const STAGES: usize>(
        &mut self,
        workers: Option<usize>,
        mut state: impl FnMut(&mut Self) -> S,
    ) -> Vec<[S; STAGES]> {
        self.set_workers(workers);
        (0..self.workers.unwrap_or(1)).map(|_| std::array::from_fn(|_| state(self))).collect()
    }

    /// Completes a parallel job. Every task calls `run`, with `shared` and a state of its own.
    /// `finish` gets the states of worker 0.
    pub fn parallel_job<H, S, T, F, const STAGES: usize>(
        self,
        shared: H,
        states: Vec<[S; STAGES]>,
        run: F,
        finish: fn(Unblamed<[S; STAGES]>) -> T,
    ) -> Job<'a, T>
    where
        H: Send + Sync + 'a,
        S: Send + 'a,
        T: 'a,
        F: for<'b> Fn(&'b Call<'b>, Port<'b>, &'b H, &'b mut S) -> Flow + Send + Sync + 'a,
    {
        let finish = move |states: Vec<S>| finish(states.try_into().ok().expect("one a stage"));
        self.parallel_job_with_flows(shared, states.into_flattened(), run, finish)
    }

    /// As [`Self::parallel_job`], for the states of [`Self::for_all_tasks`].
    pub fn parallel_job_with_flows<H, S, T, F>(
        mut self,
        shared: H,
        mut states: Vec<S>,
        run: F,
        finish: impl FnOnce(Vec<Unblamed<S>>) -> T + Send + 'a,
    ) -> Job<'a, T>
    where
        H: Send + Sync + 'a,
        S: Send + 'a,
        T: 'a,
        F: for<'b> Fn(&'b Call<'b>, Port<'b>, &'b H, &'b mut S) -> Flow + Send + Sync + 'a,
    {
        self.describe(&mut |call| {
            Port::unconnected(|port| run(call, port, &shared, &mut states[0]))
        });
        let stages = self.stages();
        Job::new(self, Box::new(Parallel { shared, states, stages, run, finish, cluster: None }))
    }
}

struct Parallel<H, S, F, G> {
    shared: H,
    /// One for each stage of each worker.
    states: Vec<S>,
    stages: usize,
    run: F,
    finish: G,
    cluster: Option<Cluster>,
}

/// A worker writes to its states for every record, so no other's may share a cache line with them.
#[repr(align(128))]
struct CachePadded<S>(S);

impl<H: Sync, S: Send, T, F, G: FnOnce(Vec<S>) -> T> Program<T> for Parallel<H, S, F, G>
where
    F: for<'b> Fn(&'b Call<'b>, Port<'b>, &'b H, &'b mut S) -> Flow + Sync,
{
    fn execute(self: Box<Self>, deployment: Deployment<'_>) -> Result<T> {
        let Self { shared, states, stages, run, finish, cluster } = *self;
        let mut states: Vec<_> = states.into_iter().map(CachePadded).collect();
        let (run, shared) = (&run, &shared);
        let bodies = states.chunks_mut(stages).map(|stages| {
            let bodies = stages.iter_mut();
            bodies
                .map(|CachePadded(state)| -> StageBody<'_> {
                    Box::new(move |call, port| run(call, port, shared, state))
                })
                .collect()
        });
        let outcome = run_process(deployment, cluster, bodies.collect());
        conclude(outcome, states, |states| {
            finish(states.into_iter().take(stages).map(|padded| padded.0).collect())
        })
    }

    fn join(&mut self, cluster: Cluster) {
        self.cluster = Some(cluster);
    }
}
