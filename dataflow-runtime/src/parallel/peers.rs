//! The other processes of a cluster, if there are any.

use std::sync::Arc;

use dataflow_core::Error;
use timely::communication::AllocatorBuilder;

use super::launch::Abort;
use crate::cluster::{self, Cluster, Link};
use crate::graph::Transformation;
use crate::protocol::{Control, InputKind, Requests, Result};
use crate::state::route_of;
use crate::worker::Deployment;

pub(super) struct Peers(Option<Link>);

impl Peers {
    /// Connects this process's workers to each other and to the cluster's. Returns an allocator for
    /// each that is to run, or `None` if the job is cancelled first.
    pub fn join(
        deployment: &Deployment<'_>,
        cluster: Option<Cluster>,
        workers: usize,
        abort: &Arc<Abort>,
    ) -> Result<Option<(Self, Vec<AllocatorBuilder>)>> {
        let Some(cluster) = cluster else {
            return Ok(Some((Self(None), cluster::local_allocators(workers))));
        };
        let (registry, (own, addresses)) = (&deployment.control.registry, cluster.members());
        registry.note_cluster(own, addresses);
        if own > 0 {
            // Only process 0 reports the inputs. Here they would look stalled.
            registry.recorders[0].report().inputs.clear();
        }
        let (abort, control) = (Arc::clone(abort), Arc::clone(&deployment.control));
        let on_event = Arc::new(move |event| match event {
            cluster::Event::StopRequested => control.stop(),
            cluster::Event::Metrics(process, encoded) => {
                control.registry.note_metrics(process, encoded);
            }
            cluster::Event::Failed(failure) => {
                if !failure.is_loss {
                    control.registry.note_private_failure(None, "another process has failed", None);
                }
                abort.raise(Some(failure.into()));
                control.cancel();
            }
        });
        let job = fingerprint(deployment);
        // A job that is stopped gets a moment to connect, so that it can stop the others too.
        let is_cancelled = || deployment.control.is_cancelled() || deployment.control.is_overdue();
        let connect =
            || cluster::connect(&cluster, job.as_bytes(), workers, &is_cancelled, on_event);
        match registry.while_all_wait(connect) {
            Ok(cluster::Connected { link, allocators }) => {
                registry.note_workers(allocators.len());
                let control = Arc::clone(&deployment.control);
                link.send_metrics(Arc::new(move || {
                    control.registry.encode_metrics(&control.graph)
                }));
                Ok(Some((Self(Some(link)), allocators)))
            }
            Err(_) if is_cancelled() => Ok(None),
            Err(failure) => Err(failure.into()),
        }
    }

    /// This process's number, and how many there are.
    pub fn place(&self) -> (usize, usize) {
        self.0.as_ref().map_or((0, 1), Link::place)
    }

    pub fn requests(&self) -> Option<Arc<dyn Requests>> {
        self.0.as_ref().map(Link::requests)
    }

    /// Stops the other processes when this one is stopped. It never completes.
    pub async fn pass_stop_on(&self, control: &Control) {
        control.until(Control::is_stopping).await;
        self.0.iter().for_each(Link::request_stop);
        std::future::pending().await
    }

    /// Tells the others how this process has ended, and waits to hear the same of them.
    pub fn leave(self, outcome: Result<()>, is_complete: bool) -> Result<()> {
        let Some(link) = self.0 else { return outcome };
        match &outcome {
            Ok(()) if is_complete => return link.finish(Ok(())).map_err(Error::from),
            Ok(()) => drop(link.finish(Err("it was cancelled, or its output was closed"))),
            Err(error) => drop(link.finish(Err(&error.to_string()))),
        }
        outcome
    }
}

/// What all processes must agree on: which worker a key goes to, the graph, its types and sizes, and
/// its sources. Those that every process reads, and the members of a loop, must have the same names.
fn fingerprint(deployment: &Deployment<'_>) -> String {
    let steps = deployment.control.graph.nodes.iter().map(
        |Transformation { text, element_type, inputs, behavior, .. }| {
            format!("{text} {element_type} {inputs:?} {:?}\n", behavior.sizes)
        },
    );
    let members = deployment.sources.chunk_by(|a, b| a.node == b.node);
    let sources = members.flat_map(|members| {
        members.iter().map(|source| {
            let is_dealt_out = source.kind == InputKind::Enumerator { accepts_clients: false };
            format!(
                "{} {}\n",
                source.node,
                if is_dealt_out || members.len() > 1 { &source.name } else { "" }
            )
        })
    });
    let (version, route) = (env!("CARGO_PKG_VERSION"), route_of(&("key", 1usize)));
    format!(
        "{version} {route:x} {}\n{}",
        deployment.has_checkpoints,
        steps.chain(sources).collect::<String>()
    )
}
