//! The other processes of a cluster, if there are any.

use std::sync::Arc;

use timely::communication::AllocatorBuilder;

use super::post::Alarm;
use crate::cluster::{self, Event, Link};
use crate::engine::Engine;
use crate::keys::route_of;
use crate::wiring::{Flow, Halt};
use crate::{Error, Graph, Result};

pub(super) struct Team(Option<Link>);

impl Team {
    /// Connects this process's workers to each other and to the cluster's. Returns an allocator
    /// for each that is to run.
    pub fn join(
        engine: &mut Engine<'_>,
        workers: usize,
        alarm: &Arc<Alarm>,
    ) -> Flow<(Self, Vec<AllocatorBuilder>)> {
        let control = engine.control();
        let joined = match engine.cluster.take() {
            None => Ok((Self(None), cluster::local_allocators(workers))),
            Some(cluster) => {
                let (alarm, events) = (Arc::clone(alarm), Arc::clone(&control));
                let on_event = Arc::new(move |event| match event {
                    Event::StopRequested => events.stop(),
                    Event::Failed(cause) => {
                        alarm.raise(cause);
                        events.cancel();
                    }
                });
                let job = fingerprint(&control.graph);
                let connected = cluster::connect(
                    &cluster,
                    job.as_bytes(),
                    workers,
                    &|| control.is_cancelled(),
                    on_event,
                );
                connected.map(|connected| (Self(Some(connected.link)), connected.allocators))
            }
        };
        joined.map_err(|cause| {
            if !control.is_cancelled() || alarm.cause().is_some() {
                control.ledger.note_failure(None, cause.clone());
                engine.worker.failure.replace(Some(Error::new(cause)));
            }
            Halt::Job
        })
    }

    pub fn is_led_here(&self) -> bool {
        self.0.as_ref().is_none_or(|link| link.process() == 0)
    }

    pub fn request_stop(&self) {
        self.0.iter().for_each(Link::request_stop);
    }

    /// Tells the others how this process has ended, and waits to hear the same of them.
    pub fn leave(self, outcome: Result<()>, is_complete: bool) -> Result<()> {
        let Some(link) = self.0 else { return outcome };
        match &outcome {
            Ok(()) if is_complete => return link.finish(Ok(())).map_err(Error::new),
            Ok(()) => drop(link.finish(Err("it was cancelled, or its output was closed"))),
            Err(error) => drop(link.finish(Err(&error.to_string()))),
        }
        outcome
    }
}

/// What all processes must agree on: the graph, its types, and which worker a key goes to.
fn fingerprint(graph: &Graph) -> String {
    let nodes = graph
        .nodes
        .iter()
        .map(|node| format!("{} {} {:?}\n", node.text, node.element_type, node.inputs));
    format!(
        "{} {:x}\n{}",
        env!("CARGO_PKG_VERSION"),
        route_of(&("key", 1usize)),
        nodes.collect::<String>()
    )
}
