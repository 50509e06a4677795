//! Where every line of a source goes straight to a `contains`, those with no hit are skipped.

use std::collections::HashMap;
use std::ops::Range;

use memchr::memmem::Finder;
use memchr::{memchr, memrchr};

use crate::graph::{Graph, Role};

/// After a gap of less than this, skipping costs more than it saves.
const NEAR: usize = 512;
/// So much is then taken whole.
const DENSE_STRETCH: usize = 8192;

/// What each `contains` searches for, by node.
#[derive(Default)]
pub(crate) struct Needles(HashMap<usize, Option<Finder<'static>>>);

impl Needles {
    /// A step in a loop may have another needle for each member, and then counts as having none.
    pub fn add(&mut self, node: usize, finder: &Finder<'static>) {
        let known = self.0.entry(node).or_insert_with(|| Some(finder.clone()));
        known.take_if(|known| known.needle() != finder.needle());
    }

    /// For each node, the needle without which none of its records gets anywhere.
    pub fn into_prefilters(mut self, graph: &Graph) -> Vec<Option<Finder<'static>>> {
        let mut prefilters = vec![None; graph.nodes.len()];
        let mut consumers = vec![0; graph.nodes.len()];
        for node in graph.nodes.iter().rev().filter(|node| node.role != Role::SideOutput) {
            let prefilter = match node.behavior.is_union {
                true => prefilters[node.id].clone(),
                false => self.0.remove(&node.id).flatten(),
            };
            for &input in &node.inputs {
                consumers[input] += 1;
                prefilters[input] = prefilter.clone().filter(|_| consumers[input] == 1);
            }
        }
        prefilters
    }
}

/// The next whole lines from `start` on that may have a hit.
pub(super) fn next_stretch(
    text: &[u8],
    start: usize,
    prefilter: Option<&Finder<'_>>,
) -> Range<usize> {
    let Some(finder) = prefilter else { return start..text.len() };
    let hit = finder.find(&text[start..]).map_or(text.len(), |index| start + index);
    let first = memrchr(b'\n', &text[start..hit]).map_or(start, |index| start + index + 1);
    let reach = text.len().min(hit + if first - start < NEAR { DENSE_STRETCH } else { 0 });
    first..memchr(b'\n', &text[reach..]).map_or(text.len(), |index| reach + index + 1)
}
