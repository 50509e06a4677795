//! A job's parts before it runs.

use super::outlet::{Destination, Outlet};
use crate::sources::lines::{LineReader, Needles};
use crate::sources::listen::Listener;
use crate::{Error, Graph};

#[derive(Default)]
pub(crate) struct Blueprint {
    pub graph: Graph,
    /// One for each node.
    pub timings: Vec<Timing>,
    pub inputs: Vec<PlannedInput>,
    pub outlets: Vec<Outlet>,
    pub needles: Needles,
    /// The first argument that a step refused.
    pub refusal: Option<Error>,
    pub batch_limit: Option<usize>,
    #[cfg(feature = "checkpoint")]
    pub checkpoint: Option<crate::checkpoint::Settings>,
    /// How many workers this process runs, if the job is parallel.
    pub workers: Option<usize>,
    #[cfg(feature = "parallel")]
    pub cluster: Option<crate::Cluster>,
}

/// What a node does to the progress of time on its way through the graph.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Timing {
    /// Nothing: its consumers look past it.
    Passes,
    /// It publishes its own progress, and its records keep their origin.
    Publishes,
    /// It publishes its own progress, and is the origin of its records.
    Originates,
}

pub(crate) struct PlannedInput {
    pub node: usize,
    pub name: String,
    pub intake: Intake,
}

/// What the engine holds of an input.
#[allow(clippy::large_enum_variant, reason = "most inputs are lines")]
pub(crate) enum Intake {
    /// Nothing: the job's closure polls it, workers share it, or it has ended.
    None,
    Lines(LineReader),
    Clients(Box<Listener>),
    #[cfg(feature = "kafka")]
    Topic(Box<crate::kafka::Topic>),
    #[cfg(feature = "kafka")]
    Partition(crate::kafka::Partition),
}

impl Blueprint {
    pub fn add_input(&mut self, node: usize, name: String, intake: Intake) {
        self.inputs.push(PlannedInput { node, name, intake });
    }

    /// Sinks on the same standard stream share an outlet, so their lines keep their order.
    pub fn add_outlet(&mut self, node: usize, destination: Box<dyn Destination>) -> usize {
        let shared = self.outlets.iter().position(|outlet| outlet.shares_with(&*destination));
        shared.unwrap_or_else(|| {
            self.outlets.push(Outlet::new(node, destination));
            self.outlets.len() - 1
        })
    }
}
