//! The threads that a job starts.

use std::thread;

use tracing::Dispatch;
use tracing::subscriber::NoSubscriber;

use crate::graph::Graph;

/// Lets `work` report to this thread's `tracing` subscriber from another.
pub(crate) fn with_subscriber<T>(work: impl FnOnce() -> T) -> impl FnOnce() -> T {
    let own = |current: &Dispatch| (!current.is::<NoSubscriber>()).then(|| current.clone());
    let subscriber = tracing::dispatcher::get_default(own);
    move || {
        let _default = subscriber.as_ref().map(tracing::dispatcher::set_default);
        work()
    }
}

pub(crate) fn worker_thread(graph: &Graph) -> thread::Builder {
    // As much stack as `main` has, so that a job runs alike wherever it is started.
    const STACK_SIZE: usize = 8 << 20;
    let name = graph.name().unwrap_or("dataflow").replace('\0', "");
    thread::Builder::new().name(name).stack_size(STACK_SIZE)
}
