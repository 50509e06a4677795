//! `cargo dataflow`: formats, checks, expands and draws jobs without building them.
//!
//! `targets` turns the arguments into files. For each, `find` picks the jobs out of its tokens,
//! `examine` gives them to the macro's own compiler, and `source` shows where they went wrong.
//! `fmt` lays them out. `state` reads a checkpoint instead.

mod arguments;
mod examine;
mod find;
mod findings;
mod fmt;
mod graph;
mod json;
mod quoted;
mod source;
mod state;
mod targets;
mod tokens;

use std::io::{self, Write};
use std::process::ExitCode;

use annotate_snippets::{Group, Level};
use arguments::{Command, Format};
use findings::Findings;
use source::render;

fn main() -> ExitCode {
    let command = arguments::parse();
    let mut findings = match &command {
        Command::State(options) => return state::run(options),
        Command::Fmt(options) => fmt::all(options),
        _ => examine::all(&command),
    };
    match command {
        Command::Check { .. } => findings.messages += &summary(&findings),
        Command::Fmt(_) => {}
        _ if findings.outputs.is_empty() && findings.errors == 0 => {
            findings.fail("found no `dataflow!` to show");
        }
        _ => {}
    }
    // There is nowhere to say that standard error cannot be written.
    let _ = anstream::stderr().write_all(findings.messages.as_bytes());
    match print(&command, &findings) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            anstream::eprint!("{}", source::error(&format!("cannot write the output: {error}")));
            ExitCode::FAILURE
        }
        _ if findings.errors > 0 => ExitCode::FAILURE,
        _ => ExitCode::SUCCESS,
    }
}

fn print(command: &Command, findings: &Findings) -> io::Result<()> {
    let comment = match command {
        Command::Fmt(options) => return fmt::print(options, findings),
        Command::Graph { format: Format::Json, .. } => None,
        Command::Graph { format: Format::Text, .. } => Some(""),
        Command::Graph { format: Format::Mermaid, .. } => Some("%% "),
        _ => Some("// "),
    };
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    for (index, output) in findings.outputs.iter().enumerate() {
        if let Some(comment) = comment.filter(|_| findings.outputs.len() > 1) {
            let gap = if index == 0 { "" } else { "\n" };
            writeln!(stdout, "{gap}{comment}{}", output.location)?;
        }
        writeln!(stdout, "{}", output.text.trim_end())?;
    }
    stdout.flush()
}

fn summary(findings: &Findings) -> String {
    let counted = |count: usize, noun: &str| match count {
        0 => format!("no {noun}s"),
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    };
    let (jobs, files) = (counted(findings.jobs, "job"), counted(findings.files, "file"));
    let place = if findings.files == 0 { String::new() } else { format!(" in {files}") };
    let title = format!("{jobs}{place}, {}", counted(findings.errors, "error"));
    let level = if findings.errors == 0 { Level::NOTE } else { Level::ERROR };
    let note = Level::NOTE.message("types and features are left to `cargo check`");
    render(Group::with_title(level.with_name("checked").primary_title(title)).element(note))
}
