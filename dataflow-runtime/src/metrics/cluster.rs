//! The metrics that the other processes of a cluster send to process 0.

use std::time::{Duration, Instant};

use super::reading::Reading;
use super::{ProcessMetrics, Registry, Scope};
use crate::cbor::{self, Decoder};
use crate::graph::Graph;
use crate::sys::lock;

/// What one process knows of its cluster.
#[derive(Clone, Default)]
pub(super) struct Members {
    /// Its own index.
    own: usize,
    /// Empty without a cluster.
    all: Vec<Member>,
    /// How many workers each runs, once they have agreed. It may be fewer than this one offered.
    workers: Option<usize>,
}

#[derive(Clone)]
struct Member {
    address: String,
    /// What it has last sent, and when that came.
    sent: Option<(Vec<u8>, Instant)>,
}

impl Registry {
    /// Notes that this process is the `own`th of those at `addresses`.
    pub fn note_cluster(&self, own: usize, addresses: &[String]) {
        let all = addresses.iter().map(|address| Member { address: address.clone(), sent: None });
        *lock(&self.members) = Members { own, all: all.collect(), workers: None };
    }

    pub fn note_workers(&self, in_each_process: usize) {
        lock(&self.members).workers = Some(in_each_process);
    }

    /// This process's metrics, for [`Self::note_metrics`] in another.
    pub fn encode_metrics(&self, graph: &Graph) -> Vec<u8> {
        let workers = lock(&self.members).workers;
        let readings = self.own_readings(workers, graph, Instant::now());
        cbor::to_vec(&readings).expect("numbers can be encoded")
    }

    pub fn note_metrics(&self, process: usize, encoded: Vec<u8>) {
        lock(&self.members).all[process].sent = Some((encoded, Instant::now()));
    }

    fn own_readings(&self, workers: Option<usize>, graph: &Graph, now: Instant) -> Vec<Reading> {
        let running = self.recorders.iter().take(workers.unwrap_or(usize::MAX));
        running.map(|recorder| Reading::of(recorder, graph, now)).collect()
    }

    /// The readings of the workers in `scope`, in order, and the processes that they come from.
    pub(super) fn gather(&self, graph: &Graph, scope: Scope, now: Instant) -> Gathered {
        let Members { own, all, workers } = lock(&self.members).clone();
        let mut readings = self.own_readings(workers, graph, now);
        let (in_each, has_all) = (readings.len(), scope == Scope::Cluster && own == 0);
        let mut processes = Vec::new();
        for (index, Member { address, sent }) in all.into_iter().enumerate() {
            let mut age = (index == own).then_some(Duration::ZERO);
            if has_all && index != own {
                let decoded = sent.and_then(|(encoded, at)| {
                    Some((Decoder::new(&encoded).next::<Vec<Reading>>().ok()?, now - at))
                });
                age = decoded.as_ref().map(|(_, age)| *age);
                readings.extend(decoded.into_iter().flat_map(|(readings, _)| readings));
                readings.resize((index + 1) * in_each, Reading::empty(graph));
            }
            processes.push(ProcessMetrics { address, age });
        }
        Gathered { own, in_each, readings, processes }
    }
}

pub(super) struct Gathered {
    /// This process's index, and how many workers each runs.
    pub own: usize,
    pub in_each: usize,
    /// This process's come first.
    pub readings: Vec<Reading>,
    pub processes: Vec<ProcessMetrics>,
}
