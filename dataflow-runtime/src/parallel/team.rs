//! The other processes of a cluster, if there are any.

use std::sync::{Arc, Mutex};
use std::task::Waker;

use timely::communication::AllocatorBuilder;

use super::lock;
use super::post::Alarm;
use crate::cluster::{self, Event, Link};
use crate::engine::{Engine, Worker};
use crate::keys::route_of;
use crate::wiring::{Flow, Halt};
use crate::{Error, ErrorKind, Result, Transformation};

pub(super) struct Team {
    link: Option<Link>,
    /// In the first process: the inputs that others read, to be woken when any of them calls.
    pub distant_inputs: Wakers,
}

pub(super) type Wakers = Arc<Mutex<Vec<Waker>>>;

impl Team {
    /// Connects this process's workers to each other and to the cluster's. Returns an allocator
    /// for each that is to run.
    pub fn join(
        engine: &mut Engine<'_>,
        workers: usize,
        alarm: &Arc<Alarm>,
    ) -> Flow<(Self, Vec<AllocatorBuilder>)> {
        let control = engine.control();
        let distant_inputs = Wakers::default();
        let joined = match engine.cluster.take() {
            None => Ok((None, cluster::local_allocators(workers))),
            Some(cluster) => {
                let (alarm, events) = (Arc::clone(alarm), Arc::clone(&control));
                let distant = Arc::clone(&distant_inputs);
                let on_event = Arc::new(move |event| match event {
                    Event::StopRequested => events.stop(),
                    Event::Woken => lock(&distant).iter().for_each(Waker::wake_by_ref),
                    Event::Failed(cause) => {
                        alarm.raise(Error::new(ErrorKind::Cluster, cause));
                        events.cancel();
                    }
                });
                let job = fingerprint(&engine.worker);
                let connected = cluster::connect(
                    &cluster,
                    job.as_bytes(),
                    workers,
                    &|| control.is_cancelled(),
                    on_event,
                );
                connected.map(|connected| (Some(connected.link), connected.allocators))
            }
        };
        let joined = joined.map(|(link, allocators)| (Self { link, distant_inputs }, allocators));
        joined.map_err(|cause| {
            if !control.is_cancelled() || alarm.cause().is_some() {
                engine.worker.fail_openly(None, Error::new(ErrorKind::Cluster, cause));
            }
            Halt::Job
        })
    }

    pub fn is_led_here(&self) -> bool {
        self.link.as_ref().is_none_or(|link| link.process() == 0)
    }

    /// In a process other than the first: has the leader start a round for the inputs read here.
    pub fn leader_waker(&self) -> Option<Waker> {
        self.link.as_ref().filter(|_| !self.is_led_here()).map(Link::waker)
    }

    pub fn request_stop(&self) {
        self.link.iter().for_each(Link::request_stop);
    }

    /// Tells the others how this process has ended, and waits to hear the same of them.
    pub fn leave(self, outcome: Result<()>, is_complete: bool) -> Result<()> {
        let Some(link) = self.link else { return outcome };
        match &outcome {
            Ok(()) if is_complete => {
                return link.finish(Ok(())).map_err(|cause| Error::new(ErrorKind::Cluster, cause));
            }
            Ok(()) => drop(link.finish(Err("it was cancelled, or its output was closed"))),
            Err(error) => drop(link.finish(Err(&error.to_string()))),
        }
        outcome
    }
}

/// What all processes must agree on: which worker a key goes to, the graph, its types and sizes, and its
/// inputs. Topics and the members of a loop must have the same names too.
fn fingerprint(worker: &Worker) -> String {
    let (nodes, inputs) = (&worker.graph().nodes, worker.inputs.borrow());
    let steps = nodes.iter().map(|Transformation { text, element_type, inputs, sizes, .. }| {
        format!("{text} {element_type} {inputs:?} {sizes:?}\n")
    });
    let inputs = inputs.iter().map(|input| {
        let is_named =
            nodes[input.node].kind == "kafka" || worker.nodes[input.node].open_inputs.get() > 1;
        format!("{} {}\n", input.node, if is_named { &input.name } else { "" })
    });
    let (version, route) = (env!("CARGO_PKG_VERSION"), route_of(&("key", 1usize)));
    format!("{version} {route:x}\n{}", steps.chain(inputs).collect::<String>())
}
