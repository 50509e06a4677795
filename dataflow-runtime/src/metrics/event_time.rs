//! Works out how far event time has come at each step and input, and which input holds it back.

use std::collections::HashMap;
use std::time::Duration;

use super::reading::Reading;
use super::registry::Report;
use super::{EventTime, InputTime, OriginTime};
use crate::graph::{Graph, Timing, Transformation};
use crate::text::secrets::public_address;
use crate::time::{BEGINNING, END};

/// Of the origins before a node that are not idle: the one with the lowest watermark, and the
/// highest watermark of any.
#[derive(Clone, Copy)]
struct Skew {
    slowest: OriginTime,
    highest: i64,
}

impl Skew {
    fn merge(self, other: Self) -> Self {
        let slower = if other.slowest.watermark < self.slowest.watermark { other } else { self };
        Self { highest: self.highest.max(other.highest), ..slower }
    }
}

pub(super) struct Skews<'a> {
    graph: &'a Graph,
    /// That of worker 0, which knows every origin.
    report: &'a Report,
    by_node: Vec<Option<Skew>>,
}

impl<'a> Skews<'a> {
    /// What holds a `timestamps` step back, holds back the steps after it.
    pub fn new(graph: &'a Graph, report: &'a Report) -> Self {
        let mut by_node: Vec<Option<Skew>> = Vec::new();
        for node in &graph.nodes {
            let own = report.origins.get(&node.id).into_iter().flatten().filter(|it| !it.is_idle);
            let own = own.map(|&slowest| Skew { slowest, highest: slowest.watermark });
            let inherited = timing_inputs(node).iter().filter_map(|&input| by_node[input]);
            by_node.push(own.chain(inherited).reduce(Skew::merge));
        }
        Self { graph, report, by_node }
    }

    pub fn of_step(&self, node: usize, readings: &[Reading]) -> Option<EventTime> {
        let times = readings.iter().filter_map(|reading| reading.steps[node].time);
        let due = times.clone().filter_map(|time| time.due).min();
        let lowest = times.min_by_key(|time| time.watermark).filter(|it| it.watermark != END)?;
        let skew = self.by_node[node];
        // The wall clock takes time no further than the inputs that records move.
        let limit = skew.filter(|_| lowest.follows_clock).map_or(END, |it| it.slowest.watermark);
        let holder = skew.and_then(|skew| self.identify(skew.slowest.origin));
        Some(EventTime {
            watermark: known(lowest.watermark.min(limit)),
            due,
            held_by_input: holder.as_ref().and_then(|(_, input)| *input),
            held_by: holder.map(|(name, _)| public_address(&name)),
            behind: skew.and_then(|skew| lag(skew.slowest.watermark, skew.highest)),
            follows_clock: lowest.follows_clock && lowest.watermark <= limit,
            is_idle: lowest.is_idle,
        })
    }

    /// An origin's name, and the index of its source among the inputs.
    fn identify(&self, origin: usize) -> Option<(String, Option<usize>)> {
        let Some(index) = origin.checked_sub(self.graph.nodes.len()) else {
            return Some((self.graph.nodes[origin].input_name(), None));
        };
        let input = self.report.inputs.get(index)?.as_ref()?;
        Some((input.name.to_string(), Some(input.source.unwrap_or(index))))
    }

    /// By index in the table of inputs. One that feeds several `timestamps` steps has the time of
    /// the step at which it lags most.
    pub fn of_inputs(&self) -> HashMap<usize, InputTime> {
        let mut leads = Vec::from_iter(self.by_node.iter().map(|skew| skew.map(|it| it.highest)));
        for node in self.graph.nodes.iter().rev() {
            for &input in timing_inputs(node) {
                leads[input] = leads[input].max(leads[node.id]);
            }
        }
        let mut times = HashMap::<usize, InputTime>::new();
        for (&node, origins) in &self.report.origins {
            for &OriginTime { origin, watermark, is_idle } in origins {
                let Some(index) = origin.checked_sub(self.graph.nodes.len()) else { continue };
                let lag = lag(watermark, leads[node].unwrap_or(watermark));
                let time = InputTime { watermark: known(watermark), lag, is_idle };
                let worst = times.entry(index).or_insert(time);
                *worst = std::cmp::max_by_key(*worst, time, InputTime::slowness);
            }
        }
        times
    }
}

impl InputTime {
    /// Is greatest for the input that holds time back most.
    pub(super) fn slowness(&self) -> (bool, Duration) {
        (!self.is_idle, self.lag.unwrap_or(Duration::MAX))
    }
}

/// The inputs from which a node takes its event time.
fn timing_inputs(node: &Transformation) -> &[usize] {
    match node.behavior.timing {
        Timing::Assigns => &[],
        _ => &node.inputs[..node.inputs.len() - usize::from(node.behavior.has_side_input)],
    }
}

fn known(watermark: i64) -> Option<i64> {
    (watermark != BEGINNING).then_some(watermark)
}

fn lag(watermark: i64, lead: i64) -> Option<Duration> {
    known(watermark).map(|own| Duration::from_millis(lead.max(own).abs_diff(own)))
}
