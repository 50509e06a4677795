//! How each task gets its state at the start of a run, and where it hands its snapshots.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use dataflow_core::{Ending, GiveUp, Objects};
use serde::{Deserialize, Serialize};

use super::refusals::Refusals;
use crate::checkpoint::{
    Delivery, Files, Inbox, Place, Remote, SavedStep, Scratch, Settings, serve, trace_saving,
    write_parts,
};
use crate::graph::Site;
use crate::protocol::{Body, Control, Duty, Flow, Requests, Task};
use crate::state::{Archive, Backend, Disk, Groups, Origins};
use crate::sys::lock;
use crate::worker::upkeep::{HandOver, Upkeep};
use crate::worker::{Process, with_subscriber, worker_thread};

/// How long a stopped job waits for a place that is out of reach.
const PATIENCE_WHEN_STOPPED: Duration = Duration::from_secs(10);

/// What process 0 tells every task of the state.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StartState {
    /// Each node that has state, and what the checkpoint has of it.
    pub steps: Vec<(usize, SavedStep)>,
    pub origins: Origins,
    /// The place, if it is a URL, which each process reaches by itself.
    pub url: Option<String>,
    /// The number of the first manifest of this run.
    pub number: u64,
}

/// What the tasks of one process share for their state.
pub(crate) struct Shared {
    pub backend: Arc<Backend>,
    /// `None` if nothing is saved.
    writing: Option<Arc<Writing>>,
    threads: Arc<Mutex<Vec<JoinHandle<()>>>>,
    requests: Option<Arc<dyn Requests>>,
}

struct Writing {
    objects: Arc<dyn Objects>,
    give_up: GiveUp,
    deliver: Box<dyn Fn(Delivery) + Send + Sync>,
}

pub(super) fn give_up(control: &Arc<Control>) -> GiveUp {
    let control = Arc::clone(control);
    Arc::new(move |waited| {
        control.is_cancelled()
            || matches!(control.ending(), Some(Ending::Failed | Ending::Cancelled))
            || control.is_stopping() && waited > PATIENCE_WHEN_STOPPED
    })
}

impl Shared {
    fn new(
        process: &Process<'_>,
        settings: &Settings,
        origins: &Origins,
        writing: Option<Writing>,
    ) -> Self {
        let budget =
            settings.memory.map(|bytes| (bytes, Box::new(Scratch::new(bytes)) as Box<dyn Disk>));
        Self {
            backend: Backend::new(writing.is_some(), budget, origins.clone()),
            writing: writing.map(Arc::new),
            threads: Arc::default(),
            requests: process.job.requests.clone(),
        }
    }

    /// For process 0, which has opened the place, and has the coordinator's inbox.
    pub fn of_first(
        process: &Process<'_>,
        (settings, origins): (&Settings, &Origins),
        place: Option<(Arc<dyn Objects>, Arc<Inbox>)>,
    ) -> Self {
        let writing = place.map(|(objects, inbox)| {
            let answer = serve(Arc::clone(&objects), Arc::clone(&inbox));
            process.job.requests.iter().for_each(|requests| requests.serve(Some(answer.clone())));
            Writing {
                objects,
                give_up: give_up(process.control),
                deliver: Box::new(move |it| inbox.deliver(it)),
            }
        });
        Self::new(process, settings, origins, writing)
    }

    fn of_other(
        process: &Process<'_>,
        settings: &Settings,
        start: &StartState,
    ) -> io::Result<Self> {
        let writing =
            settings.place.as_ref().zip(process.job.requests.clone()).map(|(place, requests)| {
                let (first, index, give_up) =
                    (Arc::new(Remote(requests)), process.index, give_up(process.control));
                let objects = match (&start.url, place) {
                    (Some(url), Place::Url(_, open)) => {
                        Place::open_url(url, *open, Arc::clone(&give_up))?
                    }
                    _ => Arc::clone(&first) as _,
                };
                io::Result::Ok(Writing {
                    objects,
                    give_up,
                    deliver: Box::new(move |it| first.deliver(index, it)),
                })
            });
        Ok(Self::new(process, settings, &start.origins, writing.transpose()?))
    }

    /// Writes each snapshot on a thread of its own, for the manifests from `number` on.
    fn hand_over(&self, control: &Arc<Control>, mut number: u64) -> Option<HandOver> {
        let (writing, threads, control) =
            (self.writing.clone()?, self.threads.clone(), control.clone());
        Some(Box::new(move |steps| {
            let files = Files {
                objects: writing.objects.clone(),
                number,
                give_up: writing.give_up.clone(),
            };
            number += 1;
            let own = Arc::clone(&writing);
            let write = with_subscriber(move || {
                let write = std::panic::AssertUnwindSafe(|| write_parts(steps, &files));
                let delivery = std::panic::catch_unwind(write).unwrap_or_else(|panic| {
                    Err((
                        None,
                        io::Error::other(dataflow_core::Error::panicked("it panicked", &*panic)),
                    ))
                });
                trace_saving("state written");
                (own.deliver)(delivery);
            });
            let threads = &mut *lock(&threads);
            threads.retain(|thread| !thread.is_finished());
            match worker_thread(&control.graph).name("checkpoint".into()).spawn(write) {
                Ok(thread) => threads.push(thread),
                Err(error) => (writing.deliver)(Err((None, error))),
            }
        }))
    }
}

/// The folder stays locked for as long as anything may write to it.
impl Drop for Shared {
    fn drop(&mut self) {
        lock(&self.threads).drain(..).for_each(|thread| drop(thread.join()));
        self.requests.iter().for_each(|requests| requests.serve(None));
    }
}

impl StartState {
    /// Restores a task's share of the state, which any number of workers may have saved.
    pub fn restore(
        &self,
        (process, settings): (&Process<'_>, &Settings),
        (task, body): (&Task<'_>, &mut Body<'_>),
        workers: usize,
    ) -> Flow<Upkeep> {
        let refusals = Refusals::new(settings, task);
        let shared = process.state.get_or_init(|| Shared::of_other(process, settings, self));
        let shared = shared.as_ref().map_err(|error| refusals.cannot_keep(error))?;

        let (mut restored, mut saved) = (HashMap::new(), Vec::new());
        for (node, step) in &self.steps {
            let behavior = &task.graph().nodes[*node].behavior;
            // Other workers have a copy of the values that worker 0 saves, and none of its rows.
            let is_copy = behavior.has_side_input && task.worker() > 0;
            let groups = match behavior.site {
                _ if is_copy => Groups::NONE,
                Site::Keyed => Groups::of_worker(task.worker(), workers),
                _ => Groups::ALL,
            };
            match task.node(*node).duty {
                Duty::None => continue,
                Duty::Runs if is_copy => {}
                Duty::Runs => saved.push((*node, groups)),
                Duty::Merges if task.worker() == 0 => saved.push((*node, groups)),
                Duty::Merges | Duty::Stamps => {}
            }
            let state = shared.writing.as_ref().map(|writing| step.state(&writing.objects));
            restored.insert(*node, (groups, state.unwrap_or_default()));
        }
        Archive::open(&shared.backend, restored, (task, body), |node, cause| {
            let step = self.steps.iter().find(|(own, _)| *own == node);
            refusals.unreadable(node, step.map_or("", |(_, step)| &step.identity.name), cause)
        })?;
        let hand_over = shared.hand_over(process.control, self.number);
        Ok(Upkeep::new(Arc::clone(&shared.backend), saved, hand_over))
    }
}
