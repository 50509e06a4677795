//! One worker's part in a checkpoint. Only the leader touches the disk.

use super::hand::Hand;
use super::letters::ChunkId;
use super::shift::{Duty, Shift, Site};
use crate::checkpoint::{Archive, Holding, Part};
use crate::engine::Worker;

impl Hand<'_> {
    /// Takes this worker's share of a checkpoint, which any number of workers may have saved.
    pub fn restore(&mut self, worker: &Worker, stateful: Vec<usize>, parts: &[Part]) {
        self.stateful = stateful;
        let (index, workers) = (self.post.index(), self.post.workers());
        let holding = |site, node: usize| match site {
            Site::Keyed if !worker.graph().nodes[node].keeps_key_order => {
                Holding::Share(index, workers)
            }
            Site::Head | Site::Keyed | Site::Tail if index != 0 => Holding::Nothing,
            _ => Holding::Whole,
        };
        self.transfer(worker, holding, Some(parts));
    }

    /// The state that this worker has at the sites that are `due`.
    pub fn save(&mut self, worker: &Worker, due: impl Fn(Site) -> bool) -> Vec<Part> {
        let is_sound = self.failures.is_empty() && !self.has_failed();
        self.transfer(
            worker,
            |site, _| if is_sound && due(site) { Holding::Whole } else { Holding::Nothing },
            None,
        )
    }

    fn transfer(
        &mut self,
        worker: &Worker,
        holding: impl Fn(Site, usize) -> Holding,
        saved: Option<&[Part]>,
    ) -> Vec<Part> {
        let (shift, body) = (Shift::new(Duty::Deliver, &self.desk), &mut self.body);
        let holding = |node: usize| holding(self.layout.sites[node], node);
        let parts = Archive::transfer(worker, &self.stateful, &holding, saved, &mut |batch| {
            body(batch, shift)
        });
        parts.unwrap_or_else(|halt| {
            self.finish_call(worker, Err(halt), ChunkId::Released);
            Vec::new()
        })
    }
}
