//! Starts and ends the workers of one process.

use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::{self, Scope};

use timely::communication::AllocatorBuilder;

use super::hand::{Hand, Layout};
use super::leader::Leader;
use super::post::{Alarm, Post};
use super::shift::{Desk, Duty, Shift, Site};
use super::supply::Supplies;
use super::team::Team;
#[cfg(feature = "kafka")]
use super::topics::Topics;
use crate::checkpoint::{Keeper, Resumed};
use crate::engine::{self, Engine, Worker};
use crate::job::{Program, conclude, with_subscriber, worker_thread};
use crate::wiring::{Batch, Flow, Halt, Plan, Unblamed};
use crate::{Error, ErrorKind, Job, Result};

/// Every worker reports to every other in each round, so more would only slow a job.
const MAX_WORKERS: usize = 256;

impl Plan {
    /// Makes the state of each of this process's workers: one for each core, if no number is given.
    pub fn for_each_worker<S>(
        &mut self,
        workers: Option<usize>,
        mut state: impl FnMut(&mut Self) -> S,
    ) -> Vec<S> {
        let cores =
            || thread::available_parallelism().map_or(1, NonZeroUsize::get).min(MAX_WORKERS);
        let workers = workers.unwrap_or_else(cores);
        if !(1..=MAX_WORKERS).contains(&workers) {
            let message = format!("`#![parallel]` takes 1 to {MAX_WORKERS} workers, not {workers}");
            self.blueprint.refusal.get_or_insert(Error::new(ErrorKind::Config, message));
        }
        let workers = *self.blueprint.workers.insert(workers.clamp(1, MAX_WORKERS));
        (0..workers).map(|_| state(self)).collect()
    }

    /// Completes a parallel job. All workers call `run`, with `shared` and a state of their own.
    pub fn parallel_job<'a, H, S, T, F>(
        mut self,
        sites: &[Site],
        shared: H,
        mut states: Vec<S>,
        run: F,
        finish: fn(Unblamed<S>) -> T,
    ) -> Job<'a, T>
    where
        H: Send + Sync + 'a,
        S: Send + 'a,
        T: 'a,
        F: for<'b> Fn(&'b Batch<'b>, Shift<'b>, &'b H, &'b mut S) -> Flow + Send + Sync + 'a,
    {
        let desk = Desk::default();
        engine::describe(&mut self.blueprint, &mut |batch| {
            run(batch, Shift::new(Duty::Lead, &desk), &shared, &mut states[0])
        });
        super::key_order::mark(&mut self.blueprint.graph, sites, &self.blueprint.timings);
        Job::from_program(
            self.blueprint,
            Box::new(Parallel { sites: sites.to_vec(), shared, states, run, finish }),
        )
    }
}

struct Parallel<H, S, F, T> {
    sites: Vec<Site>,
    shared: H,
    states: Vec<S>,
    run: F,
    finish: fn(S) -> T,
}

/// A worker writes to its state for every record, so no other's may share a cache line with it.
#[repr(align(128))]
struct Apart<S>(S);

type SendBody<'a> = Box<dyn for<'b> FnMut(&'b Batch<'b>, Shift<'b>) -> Flow + Send + 'a>;

impl<H: Sync, S: Send, T, F> Program<T> for Parallel<H, S, F, T>
where
    F: for<'b> Fn(&'b Batch<'b>, Shift<'b>, &'b H, &'b mut S) -> Flow + Sync,
{
    fn execute(self: Box<Self>, engine: Engine<'_>) -> Result<T> {
        let Self { sites, shared, states, run, finish } = *self;
        let mut states: Vec<_> = states.into_iter().map(Apart).collect();
        let (run, shared) = (&run, &shared);
        let bodies = states.iter_mut().map(|Apart(state)| -> SendBody<'_> {
            Box::new(move |batch, shift| run(batch, shift, shared, state))
        });
        let outcome = run_process(engine, sites, bodies.collect());
        conclude(outcome, states, |mut states| finish(states.swap_remove(0).0))
    }
}

fn run_process(mut engine: Engine<'_>, sites: Vec<Site>, bodies: Vec<SendBody<'_>>) -> Result<()> {
    let alarm = Arc::new(Alarm::default());
    let mut team = None;
    let mut is_complete = false;
    let outcome = engine.run_with(|engine| {
        let (joined, allocators) = Team::join(engine, bodies.len(), &alarm)?;
        let team = team.insert(joined);
        let crew = Crew { sites, bodies, allocators, alarm: &alarm };
        let flow =
            if team.is_led_here() { crew.lead(engine, team) } else { crew.follow(engine, team) };
        is_complete = flow.is_ok();
        if let Some(cause) = alarm.cause().filter(|_| !is_complete) {
            engine.worker.failure.borrow_mut().get_or_insert(cause);
        }
        flow
    });
    match team {
        Some(team) => team.leave(outcome, is_complete),
        None => outcome,
    }
}

/// The workers of this process, before they start.
struct Crew<'a> {
    sites: Vec<Site>,
    bodies: Vec<SendBody<'a>>,
    allocators: Vec<AllocatorBuilder>,
    alarm: &'a Arc<Alarm>,
}

impl Crew<'_> {
    /// Runs the leader on this thread, and the other workers beside it.
    fn lead(self, engine: &mut Engine<'_>, team: &Team) -> Flow {
        let Self { sites, mut bodies, allocators, alarm } = self;
        // timely needs every worker to start, even if the job has failed by then.
        let opened = open(engine, &mut bodies[0]);
        let (layout, connected) = lay_out(engine, team, sites, allocators.len());
        let running = AtomicUsize::new(0);
        let mut members = bodies.into_iter().zip(allocators).enumerate();
        let (_, (mut body, allocator)) = members.next().ok_or(Halt::Job)?;
        thread::scope(|scope| {
            let _dismissal = Dismissal(alarm);
            members
                .for_each(|member| start(scope, &engine.worker, member, &layout, alarm, &running));
            let mut post = Post::new(allocator, alarm);
            let checkpoint = opened?;
            connected?;
            let hand = Hand::new(&mut post, &layout, &engine.worker, &mut *body);
            let mut leader = Leader::new(hand, Arc::clone(&team.distant_inputs));
            if let Some((keeper, Resumed { parts, is_finished })) = checkpoint {
                leader.resume(&engine.worker, keeper, &parts)?;
                if is_finished {
                    return leader.dismiss();
                }
            }
            leader.run(engine)
        })
    }

    /// Runs the workers of a process other than the first, and passes a request to stop on.
    fn follow(self, engine: &mut Engine<'_>, team: &Team) -> Flow {
        let Self { sites, bodies, allocators, alarm } = self;
        let (layout, connected) = lay_out(engine, team, sites, allocators.len());
        let running = AtomicUsize::new(0);
        // Only the first process knows the inputs and their times. Here they would look stalled.
        *engine.worker.sheet.report() = Default::default();
        thread::scope(|scope| {
            let _dismissal = Dismissal(alarm);
            let members = bodies.into_iter().zip(allocators).enumerate();
            members
                .for_each(|member| start(scope, &engine.worker, member, &layout, alarm, &running));
            connected?;
            let control = engine.control();
            while running.load(Ordering::Acquire) > 0 && !control.is_cancelled() {
                #[cfg(feature = "kafka")]
                layout.topics.watch(engine)?;
                if control.is_stopping() {
                    team.request_stop();
                }
                engine.worker.runtime().block_on(control.rung());
            }
            if control.is_cancelled() || alarm.cause().is_some() { Err(Halt::Job) } else { Ok(()) }
        })
    }
}

/// Takes the inputs that workers share from the engine, and says whether the job is still sound.
fn lay_out(
    engine: &mut Engine<'_>,
    team: &Team,
    sites: Vec<Site>,
    local_workers: usize,
) -> (Layout, Flow) {
    let supplies = Supplies::default();
    for (input, intake, waker) in engine.share_inputs(|node| sites[node] == Site::Spread) {
        let node = engine.worker.inputs.borrow()[input].node;
        supplies.add(input, intake, engine.worker.graph().nodes[node].kind == "csv", waker);
    }
    let layout = Layout {
        sites,
        local_workers,
        supplies,
        #[cfg(feature = "kafka")]
        topics: Topics::connect(engine, team.is_led_here()),
        leader_waker: team.leader_waker(),
        batch_limit: engine.batch_limit,
    };
    (layout, if engine.worker.failure.borrow().is_some() { Err(Halt::Job) } else { Ok(()) })
}

/// Opens the job's checkpoint, if it keeps any, and its outputs.
fn open(engine: &mut Engine<'_>, body: &mut SendBody<'_>) -> Flow<Option<(Keeper, Resumed)>> {
    let desk = Desk::default();
    let checkpoint = engine.checkpoint.take().map(|settings| {
        Keeper::open(settings, engine, &mut |batch| body(batch, Shift::new(Duty::Deliver, &desk)))
    });
    let checkpoint = checkpoint.transpose()?;
    engine.open().map(|()| checkpoint)
}

/// Frees the workers that still wait, however their leader leaves.
struct Dismissal<'a>(&'a Alarm);

impl Drop for Dismissal<'_> {
    fn drop(&mut self) {
        self.0.release();
    }
}

fn start<'scope>(
    scope: &'scope Scope<'scope, '_>,
    model: &Worker,
    (index, (mut body, allocator)): (usize, (SendBody<'scope>, AllocatorBuilder)),
    layout: &'scope Layout,
    alarm: &'scope Arc<Alarm>,
    running: &'scope AtomicUsize,
) {
    let (make_worker, runtime) = (model.replica(index), model.runtime().handle().clone());
    running.fetch_add(1, Ordering::Release);
    let started = worker_thread(model.graph()).spawn_scoped(
        scope,
        with_subscriber(move || {
            // Drawing from a socket may connect it.
            let _entered = runtime.enter();
            let worker = make_worker();
            // Dropped during a panic, it would take timely's threads with it.
            let mut post = Post::new(allocator, alarm);
            let follow = || Hand::new(&mut post, layout, &worker, &mut *body).follow(&worker);
            if let Err(panic) = catch_unwind(AssertUnwindSafe(follow)) {
                alarm.raise(Error::panicked("a worker panicked", &*panic));
            }
            running.fetch_sub(1, Ordering::Release);
            worker.control.ring();
        }),
    );
    if let Err(error) = started {
        running.fetch_sub(1, Ordering::Release);
        alarm.raise(Error::io("cannot start a worker's thread", error));
    }
}
