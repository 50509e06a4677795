//! What a task keeps for each node of the graph.

use std::cell::{Cell, RefCell};

use crate::graph::{Behavior, Graph, Role, Site, Timing, Transformation};
use crate::metrics::OriginTime;
use crate::time::Progress;

pub(crate) struct NodeState {
    pub duty: Duty,
    /// The nearest nodes before it that publish their progress.
    pub(super) clocks: Vec<usize>,
    pub progress: Cell<Progress>,
    /// Whether its records can still reach a sink.
    pub(super) wanted: Cell<bool>,
    /// Whether it is a `take` that has yielded all its records.
    pub(super) satisfied: Cell<bool>,
    /// For the exchange before the first input of a `with_latest`: whether that has a value.
    pub stays_local: Cell<bool>,
    /// How many inputs of this source have not ended.
    pub(super) open_inputs: Cell<usize>,
    /// For a `timestamps` step that all workers share: origins and the watermarks that they have
    /// reached, on their way from those that stamp to those that merge.
    pub reached: RefCell<Vec<(usize, i64)>>,
    /// For the metrics: how far each origin before this `timestamps` step has come.
    pub origin_times: RefCell<Vec<OriginTime>>,
    /// For the metrics: the watermark at which it next has something to do.
    pub due: Cell<Option<i64>>,
}

/// What a task does for a node.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Duty {
    /// Nothing: it belongs to another stage or worker.
    None,
    Runs,
    /// For a `timestamps` that all workers share, in the first stage: it stamps the chunks that this
    /// worker reads, and so sees only a part of each input.
    Stamps,
    /// For the same step, in the second stage: it keeps the watermarks, from what all workers have stamped.
    Merges,
}

impl NodeState {
    pub(super) fn new(
        graph: &Graph,
        node: &Transformation,
        stage: Option<usize>,
        worker: usize,
    ) -> Self {
        let Behavior { timing, stage: own_stage, site, .. } = node.behavior;
        let is_shared_clock = timing == Timing::Assigns && site == Site::Any;
        let duty = match stage {
            None => Duty::Runs,
            Some(0) if is_shared_clock => Duty::Stamps,
            Some(1) if is_shared_clock => Duty::Merges,
            Some(stage) if stage == own_stage && (site != Site::Single || worker == 0) => {
                Duty::Runs
            }
            Some(_) => Duty::None,
        };
        let is_clock = |node: &Transformation, consumer: &Transformation| match node.behavior.timing
        {
            Timing::Passes => node.role == Role::Source,
            // The records that `timestamps` refuses keep the time that they had.
            Timing::Assigns => consumer.role != Role::SideOutput,
            _ => true,
        };
        let asks = timing != Timing::Passes || node.role == Role::Sink || node.behavior.is_exchange;
        Self {
            duty,
            clocks: if asks { graph.nearest_upstream(node.id, is_clock) } else { Vec::new() },
            // A source has ended until it is given an input, which an empty loop never does.
            progress: Cell::new(if timing == Timing::Passes {
                Progress::ENDED
            } else {
                Progress::START
            }),
            wanted: Cell::new(true),
            satisfied: Cell::new(false),
            stays_local: Cell::new(false),
            open_inputs: Cell::new(0),
            reached: RefCell::default(),
            origin_times: RefCell::default(),
            due: Cell::new(None),
        }
    }

    #[inline(always)]
    pub fn is_wanted(&self) -> bool {
        self.wanted.get()
    }

    pub fn is_satisfied(&self) -> bool {
        self.satisfied.get()
    }
}
