//! `cargo dataflow fmt`.
//!
//! A `document` is a text with its jobs. For each `job`, `parse` makes a `tree` that keeps the
//! comments, and `layout` writes it. The Rust in it goes, as a `snippet`, to `rustfmt`, which runs
//! once for what many files have queued. `restore` undoes what that did to the tokens, and `verify`
//! compares them before `output` writes.

mod document;
mod job;
mod layout;
mod output;
mod parse;
mod restore;
mod rustfmt;
mod snippet;
mod style;
mod tree;
mod verify;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use document::{Document, Progress};
use job::{Job, Spelling};
use rustfmt::Rustfmt;

use crate::arguments::Fmt;
use crate::find::{self, Call};
use crate::findings::{Findings, Output, in_parallel};
use crate::source::{self, Mistake, Source};
use crate::{targets, tokens};

/// How many files share each run of rustfmt, and are in memory together.
const BATCH: usize = 250;

/// A text to format.
enum Input {
    File {
        name: String,
        /// Without links, so that a file is written once, and a link to it stays one.
        path: PathBuf,
        /// A line of each job that is wanted, or `None` for all of them.
        lines: Vec<Option<usize>>,
    },
    Stdin,
    Expression(String),
}

/// An input that has been read.
struct Task<'i> {
    input: &'i Input,
    /// With its byte order mark and line ends, which `source` lacks.
    original: String,
    source: Source,
    /// `None` if the text stays as it is.
    document: Option<Document>,
}

pub fn all(options: &Fmt) -> Findings {
    let mut findings = Findings::default();
    let mut projects: BTreeMap<PathBuf, Vec<Input>> = BTreeMap::new();
    let here = env::current_dir().unwrap_or(".".into());
    if let Some(body) = &options.jobs.expression {
        projects.insert(here, vec![Input::Expression(body.clone())]);
    } else if options.reads_stdin() {
        projects.insert(here, vec![Input::Stdin]);
    } else {
        for (path, (name, lines)) in files(&options.jobs.paths, &mut findings) {
            projects.entry(style::project_of(&path)).or_default().push(Input::File {
                name,
                path,
                lines,
            });
        }
    }
    let batches = projects
        .iter()
        .flat_map(|(folder, inputs)| inputs.chunks(BATCH).map(move |batch| (folder, batch)));
    let mut findings = findings.and(in_parallel(&Vec::from_iter(batches), |(folder, inputs)| {
        let mut findings = Findings::default();
        if let Err(cause) = format_batch(options, folder, inputs, &mut findings) {
            findings.fail(&cause);
        }
        findings
    }));
    if options.check && !findings.outputs.is_empty() {
        findings.fail("some jobs are not formatted; run this without `--check` to format them");
    }
    findings
}

pub fn print(options: &Fmt, findings: &Findings) -> io::Result<()> {
    // Only a diff has colours to strip. Escape codes in a user's file are part of it.
    let mut stdout: Box<dyn Write> =
        if options.check { Box::new(anstream::stdout()) } else { Box::new(io::stdout()) };
    findings.outputs.iter().try_for_each(|output| stdout.write_all(output.text.as_bytes()))?;
    stdout.flush()
}

/// Each file once, with its name and the lines that are asked for.
fn files(
    paths: &[PathBuf],
    findings: &mut Findings,
) -> BTreeMap<PathBuf, (String, Vec<Option<usize>>)> {
    let mut files = BTreeMap::new();
    for target in targets::list(paths) {
        let added = target.and_then(|target| {
            let name = source::name_of(&target.path);
            let path = fs::canonicalize(&target.path)
                .map_err(|error| format!("cannot read {name}: {error}"))?;
            files.entry(path).or_insert((name, Vec::new())).1.push(target.line);
            Ok(())
        });
        added.unwrap_or_else(|cause| findings.fail(&cause));
    }
    files
}

fn format_batch(
    options: &Fmt,
    folder: &Path,
    inputs: &[Input],
    findings: &mut Findings,
) -> Result<(), String> {
    let mut rustfmt = Rustfmt::new(folder)?;
    let mut tasks = Vec::new();
    for input in inputs {
        match Task::read(input) {
            Ok(task) => tasks.push(task),
            Err(cause) => findings.fail(&cause),
        }
    }
    for task in tasks.iter_mut().filter(|_| !rustfmt.is_disabled) {
        task.document = match task.input {
            Input::Expression(_) => of_expression(&task.source, findings),
            Input::Stdin if options.rustfmt => with_rustfmt(&task.source, &rustfmt, findings),
            Input::Stdin => of_file(&task.source, &[None], findings),
            Input::File { lines, .. } => of_file(&task.source, lines, findings),
        };
    }
    let mut waiting = Vec::from_iter(&mut tasks);
    while !waiting.is_empty() {
        waiting.retain_mut(|task| task.advance(&mut rustfmt, findings));
        rustfmt.run_queue()?;
    }
    tasks.into_iter().for_each(|task| task.finish(options, findings));
    Ok(())
}

impl<'i> Task<'i> {
    fn read(input: &'i Input) -> Result<Self, String> {
        let (name, original) = match input {
            Input::File { name, path, .. } => (name.as_str(), fs::read_to_string(path)),
            Input::Stdin => ("<stdin>", io::read_to_string(io::stdin())),
            Input::Expression(body) => ("<expression>", Ok(format!("{}\n", body.trim_end()))),
        };
        let original = original.map_err(|error| format!("cannot read {name}: {error}"))?;
        Ok(Self {
            input,
            source: Source::new(name.to_owned(), &original),
            original,
            document: None,
        })
    }

    /// Whether it waits for rustfmt.
    fn advance(&mut self, rustfmt: &mut Rustfmt, findings: &mut Findings) -> bool {
        let progress = self.document.as_mut().map(|document| document.advance(rustfmt));
        // Otherwise the thread keeps a copy of every text that it has lexed.
        proc_macro2::extra::invalidate_current_thread_spans();
        if let Some(Err(cause)) = &progress {
            findings.fail(&format!("left {} as it is: {cause}", self.source.name));
            self.document = None;
        }
        matches!(progress, Some(Ok(Progress::Waiting)))
    }

    fn finish(self, options: &Fmt, findings: &mut Findings) {
        let Self { input, original, source: Source { name, text: old, .. }, document } = self;
        let new = document.map(|document| document.text).filter(|new| *new != old);
        let encode = |new: &str| output::encode_like(&original, &old, new);
        let text = match (input, new) {
            (_, Some(new)) if options.check => output::diff(&name, &old, &new),
            (_, None) if options.check => return,
            (Input::File { path, .. }, new) => {
                if let Some(Err(error)) =
                    new.map(|new| output::replace(path, &original, &encode(&new)))
                {
                    findings.fail(&format!("cannot write {name}: {error}"));
                }
                return;
            }
            (_, Some(new)) => encode(&new),
            (_, None) => original,
        };
        findings.outputs.push(Output { location: name, text });
    }
}

/// Whether the job parses. If not, it says so.
fn parses(job: &Job, source: &Source, findings: &mut Findings) -> bool {
    let checked = job.check(&source.text).map_err(|Mistake { range, cause }| {
        let help = "this job is left as it is; `cargo dataflow check` may say more";
        findings.fail_at(source, range, &cause, Some(help));
    });
    checked.is_ok()
}

fn of_expression(source: &Source, findings: &mut Findings) -> Option<Document> {
    parses(&Job::bare(&source.text), source, findings).then(|| Document::of_body(&source.text))
}

/// The jobs of a file that parses. As with rustfmt, any other file stays as it is.
fn calls_if_sound(source: &Source, findings: &mut Findings) -> Option<Vec<Call>> {
    let errors = findings.errors;
    findings.calls_in(source).filter(|_| findings.errors == errors)
}

fn of_file(source: &Source, lines: &[Option<usize>], findings: &mut Findings) -> Option<Document> {
    let calls = calls_if_sound(source, findings)?;
    let mut is_named = vec![lines.contains(&None); calls.len()];
    for &line in lines.iter().flatten() {
        match find::at_line(&calls, line, &source.name) {
            Ok(index) => is_named[index] = true,
            Err(cause) => findings.fail(&cause),
        }
    }
    let (mut wanted, mut unions) = (Vec::new(), Vec::new());
    for ((call, job), is_named) in calls.iter().zip(Job::list(&calls, &source.text)).zip(is_named) {
        // A quoted body is one token of the job around it.
        let is_a_token = job.spelling == Spelling::Quoted && job.depth > 0;
        let is_exempt = call.is_template || call.is_skipped || is_a_token;
        let is_mended = is_named && (is_exempt || parses(&job, source, findings));
        wanted.push(is_mended && !is_exempt);
        unions.extend(call.bare_unions.iter().filter(|_| is_mended));
    }
    unions.sort_unstable();
    let document = Document::of_file(tokens::replace_unions(&source.text, &unions, "|"), wanted);
    document.map_err(|cause| findings.fail(&cause)).ok()
}

fn with_rustfmt(source: &Source, rustfmt: &Rustfmt, findings: &mut Findings) -> Option<Document> {
    calls_if_sound(source, findings)?;
    // rustfmt cannot read a file that has a bare `∪`.
    let unions = tokens::bare_unions(&tokens::without_shebang(&source.text));
    let text = rustfmt.file(&tokens::replace_unions(&source.text, &unions, "|"));
    let text = text.map_err(|cause| findings.fail(&cause)).ok()?;
    of_file(&Source::new(source.name.clone(), &text), &[None], findings)
}
