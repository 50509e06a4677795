//! Compiles the jobs that a command names, and gathers what there is to say.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use annotate_snippets::Level;
use dataflow_compiler::{Context, FEATURES, compile};
use proc_macro2::TokenStream;

use crate::arguments::Command;
use crate::find::{self, Call, MAX_DEPTH};
use crate::graph;
use crate::source::{self, Source};
use crate::targets::{self, Target};

#[derive(Default)]
pub struct Findings {
    pub outputs: Vec<Output>,
    /// Errors and warnings, ready to print.
    pub messages: String,
    pub files: usize,
    pub jobs: usize,
    pub errors: usize,
}

/// A job's expansion or graph.
pub struct Output {
    pub location: String,
    pub text: String,
}

pub fn all(command: &Command) -> Findings {
    let jobs = command.jobs();
    let parts = match &jobs.expression {
        Some(body) => in_parallel(&[body], |body| of_expression(command, body)),
        None => in_parallel(&targets::list(&jobs.paths), |target| {
            let mut findings = Findings::default();
            if let Err(cause) = target.clone().and_then(|file| findings.add_file(command, &file)) {
                findings.fail(&cause);
            }
            findings
        }),
    };
    parts.into_iter().fold(Findings::default(), Findings::and)
}

fn of_expression(command: &Command, body: &str) -> Findings {
    let (mut findings, source) = (Findings::default(), Source::new("<expression>".into(), body));
    findings.add_job(command, &source, &Call::of_body(&source.text));
    findings
}

/// The findings for each item, in their order.
fn in_parallel<T: Sync>(items: &[T], examine: impl Fn(&T) -> Findings + Sync) -> Vec<Findings> {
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
    done.into_iter().map(|(_, findings)| findings).collect()
}

impl Findings {
    pub fn fail(&mut self, cause: &str) {
        self.errors += 1;
        self.messages += &source::error(cause);
    }

    fn fail_at(&mut self, source: &Source, range: Range<usize>, cause: &str, help: Option<&str>) {
        self.errors += 1;
        self.messages += &source.message(Level::ERROR, cause, range, help);
    }

    fn and(mut self, other: Self) -> Self {
        self.outputs.extend(other.outputs);
        self.messages += &other.messages;
        self.files += other.files;
        self.jobs += other.jobs;
        self.errors += other.errors;
        self
    }

    fn add_file(&mut self, command: &Command, target: &Target) -> Result<(), String> {
        let source = Source::read(&target.path)?;
        self.files += 1;
        let Some(mut calls) = self.calls_in(&source) else { return Ok(()) };
        if let Some(line) = target.line {
            calls = at_line(calls, line, &source.name)?;
        }
        calls.iter().for_each(|call| self.add_job(command, &source, call));
        Ok(())
    }

    /// A file's jobs, unless its tokens cannot be told apart.
    fn calls_in(&mut self, source: &Source) -> Option<Vec<Call>> {
        let mut refuse = |span: proc_macro2::Span, cause: &str| {
            let title = format!("cannot parse {}: {cause}", source.name);
            self.fail_at(source, span.byte_range(), &title, None);
        };
        let tokens = lex(&source.text)
            .map_err(|error| {
                refuse(error.span(), "an unmatched bracket or quote, or a stray symbol")
            })
            .ok()?;
        let calls = find::calls(&tokens)
            .map_err(|bracket| {
                refuse(bracket, &format!("brackets nest more than {MAX_DEPTH} deep"))
            })
            .ok()?;
        // Parsing takes most of the time, and a file with no job is not ours to judge. A file for
        // `include!` may be one expression.
        if !calls.is_empty()
            && let Err(error) = syn::parse2::<syn::File>(tokens.clone())
            && syn::parse2::<syn::Expr>(tokens).is_err()
        {
            refuse(error.span(), &error.to_string());
        }
        Some(calls)
    }

    fn add_job(&mut self, command: &Command, source: &Source, call: &Call) {
        if call.is_template {
            let title = "skipped a job that another macro completes";
            let help = Some("`cargo check` checks it where that macro is used");
            self.messages += &source.message(Level::WARNING, title, call.range.clone(), help);
            return;
        }
        self.jobs += 1;
        let context = Context {
            features: FEATURES.to_vec(),
            line_of: |span| span.start().line as u32,
            ..Context::default()
        };
        let job = match compile(call.body.clone(), &context) {
            Ok(job) => job,
            Err(failure) => {
                for mistake in failure.diagnostics {
                    let range = call.locate(mistake.place);
                    self.fail_at(source, range, &mistake.message, mistake.help.as_deref());
                }
                return;
            }
        };
        let text = match command {
            Command::Check { .. } => return,
            Command::Graph { format, .. } => Ok(graph::draw(&job, &source.name, *format)),
            Command::Expand { .. } => job.print(&context),
        };
        let location = format!("{}:{}", source.name, call.lines.start());
        match text {
            Ok(text) => self.outputs.push(Output { location, text }),
            Err(error) => self.fail_at(source, call.range.clone(), &error.to_string(), None),
        }
    }
}

/// A script's `#!` line is not made of tokens, so spaces take its place.
fn lex(text: &str) -> Result<TokenStream, proc_macro2::LexError> {
    if text.strip_prefix("#!").is_none_or(|rest| rest.trim_start().starts_with('[')) {
        return text.parse();
    }
    let end = text.find('\n').unwrap_or(text.len());
    (" ".repeat(end) + &text[end..]).parse()
}

/// The innermost job that has `line`.
fn at_line(mut calls: Vec<Call>, line: usize, file: &str) -> Result<Vec<Call>, String> {
    if let Some(index) = calls.iter().rposition(|call| call.lines.contains(&line)) {
        return Ok(vec![calls.swap_remove(index)]);
    }
    let starts = calls.iter().map(|call| *call.lines.start());
    let advice = match starts.min_by_key(|start| start.abs_diff(line)) {
        Some(nearest) => format!("the nearest is at {file}:{nearest}"),
        None => "the file has none".to_owned(),
    };
    Err(format!("no `dataflow!` at {file}:{line}; {advice}"))
}
