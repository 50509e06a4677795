//! What a command has to say, gathered from all its files.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use annotate_snippets::Level;

use crate::find::{self, Call};
use crate::source::{self, Mistake, Source};

#[derive(Default)]
pub struct Findings {
    pub outputs: Vec<Output>,
    /// Errors and warnings, ready to print.
    pub messages: String,
    pub files: usize,
    pub jobs: usize,
    pub errors: usize,
}

/// A job's expansion or graph, or what `fmt` prints for a file.
pub struct Output {
    pub location: String,
    pub text: String,
}

/// The findings for each item, in their order.
pub fn in_parallel<T: Sync>(items: &[T], examine: impl Fn(&T) -> Findings + Sync) -> Findings {
    // Parsing recurses on expressions. Only the part of a stack that is used takes memory.
    const STACK_SIZE: usize = 256 << 20;
    let next = AtomicUsize::new(0);
    let work = || {
        let mut done = Vec::new();
        while let index = next.fetch_add(1, Ordering::Relaxed)
            && let Some(item) = items.get(index)
        {
            done.push((index, examine(item)));
            // Otherwise the thread keeps a copy of every text that it has lexed.
            proc_macro2::extra::invalidate_current_thread_spans();
        }
        done
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(items.len());
    let mut done: Vec<_> = thread::scope(|scope| {
        let start = |_| thread::Builder::new().stack_size(STACK_SIZE).spawn_scoped(scope, work);
        let workers: Vec<_> = (0..threads).map(start).collect();
        let joined =
            workers.into_iter().map(|worker| worker.expect("cannot start a thread").join());
        joined
            .flat_map(|done| done.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    done.sort_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, findings)| findings).fold(Findings::default(), Findings::and)
}

impl Findings {
    pub fn fail(&mut self, cause: &str) {
        self.errors += 1;
        self.messages += &source::error(cause);
    }

    pub fn fail_at(
        &mut self,
        source: &Source,
        range: Range<usize>,
        cause: &str,
        help: Option<&str>,
    ) {
        self.errors += 1;
        self.messages += &source.message(Level::ERROR, cause, range, help);
    }

    pub fn and(mut self, other: Self) -> Self {
        self.outputs.extend(other.outputs);
        self.messages += &other.messages;
        self.files += other.files;
        self.jobs += other.jobs;
        self.errors += other.errors;
        self
    }

    /// A file's jobs, unless its tokens cannot be told apart.
    pub fn calls_in(&mut self, source: &Source) -> Option<Vec<Call>> {
        let mut refuse = |Mistake { range, cause }| {
            self.fail_at(source, range, &format!("cannot parse {}: {cause}", source.name), None);
        };
        let (tokens, calls) = find::calls(&source.text).map_err(&mut refuse).ok()?;
        // Parsing takes most of the time, and a file with no job is not ours to judge. A file for
        // `include!` may be one expression.
        if !calls.is_empty()
            && let Err(error) = syn::parse2::<syn::File>(tokens.clone())
            && syn::parse2::<syn::Expr>(tokens).is_err()
        {
            refuse(Mistake::new(error.span().byte_range(), error));
        }
        Some(calls)
    }
}
