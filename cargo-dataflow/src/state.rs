//! `cargo dataflow state`.

use std::io::{self, Write};
use std::process::ExitCode;

use dataflow_runtime::wiring::{Contents, Entry, Inspection, Item};
use serde_json::json;

use crate::arguments::State;
use crate::json::from_cbor;

pub fn run(options: &State) -> ExitCode {
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    match execute(options, &mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            let message = format!("{}: {error}", options.place.display());
            anstream::eprint!("{}", crate::source::error(&message));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

fn execute(options: &State, out: &mut impl Write) -> io::Result<()> {
    #[cfg(feature = "s3")]
    let open_url = Some(dataflow_s3::open as _);
    #[cfg(not(feature = "s3"))]
    let open_url = None;
    let inspection = Inspection::open(&options.place, open_url, !options.drop.is_empty())?;
    if let Some(name) = &options.entries {
        return inspection.entries(name, &mut |entry| print_entry(&entry, out));
    }
    if options.drop.is_empty() {
        return print_contents(&inspection.contents(), out);
    }
    let number = inspection.drop_all(&options.drop)?;
    writeln!(out, "Saved checkpoint-{number} without {}.", options.drop.join(", "))?;
    writeln!(out, "To undo that, delete checkpoint-{number} before the job runs again.")
}

fn print_entry(
    &Entry { table, time, key, ref items }: &Entry<'_>,
    out: &mut impl Write,
) -> io::Result<()> {
    let items = items.iter().map(|item| from_cbor(item)).collect::<io::Result<Vec<_>>>()?;
    let key = if key.is_empty() { "null".to_owned() } else { from_cbor(key)? };
    let Some((value, more)) = items.split_first() else { return Ok(()) };
    write!(out, r#"{{"table":{},"key":{key},"time":{time},"value":{value}"#, json!(table))?;
    if !more.is_empty() {
        write!(out, r#","more":[{}]"#, more.join(","))?;
    }
    writeln!(out, "}}")
}

fn print_contents(contents: &Contents, out: &mut impl Write) -> io::Result<()> {
    let finished = if contents.is_finished { ", of a job that has finished" } else { "" };
    writeln!(out, "checkpoint-{}{finished}", contents.number)?;
    for item in &contents.items {
        writeln!(out, "\n{} {}: {}", item.role, printable(&item.name), printable(&item.summary))?;
        details(item)?.iter().try_for_each(|line| writeln!(out, "  {}", printable(line)))?;
    }
    Ok(())
}

fn details(item: &Item) -> io::Result<Vec<String>> {
    let mut lines = match (item.role, &item.tables) {
        ("step", None) => vec![format!("{} bytes in format 1", item.bytes)],
        ("step", Some(tables)) => {
            let counts =
                tables.iter().map(|table| format!("{} entries in {}", table.entries, table.name));
            vec![
                Vec::from_iter([format!("{} bytes", item.bytes)].into_iter().chain(counts))
                    .join(", "),
            ]
        }
        ("output", _) => Vec::new(),
        _ => vec![format!("{} records", item.records)],
    };
    for (split, has_ended, position) in &item.positions {
        let state = if *has_ended { "ended at" } else { "at" };
        let position = position.as_deref().map_or(Ok("no position".to_owned()), from_cbor)?;
        let line = format!("{split} {state} {}", dataflow_runtime::wiring::shorten(&position, 300));
        lines.push(line.trim_start().to_owned());
    }
    Ok(lines)
}

/// Names of files must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}
