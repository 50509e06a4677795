//! All of Nexmark's queries, from JSON files to JSON lines. `nexmark.md` describes them.
//!
//! `nexmark-queries generate EVENTS` writes the inputs into the current directory.
//! `nexmark-queries q4 1 FOLDER OUTPUT` times a query on one worker, in the folder of its inputs.

mod events;
mod queries;

use std::time::Instant;

use anyhow::{Context, Result, bail};

fn main() -> Result<()> {
    let args = Vec::from_iter(std::env::args().skip(1));
    match Vec::from_iter(args.iter().map(String::as_str))[..] {
        ["generate", count] => events::generate(count.parse()?),
        [name, "1", folder, output] => {
            let number = name.strip_prefix('q').and_then(|number| number.parse::<usize>().ok());
            let query = number.and_then(|number| queries::ALL.get(number));
            let query = query.with_context(|| format!("no query is called {name}"))?;
            std::env::set_current_dir(folder)?;
            let start = Instant::now();
            query(output)?;
            // Whoever reads the output computes its checksum.
            peers::report("-", start.elapsed());
            Ok(())
        }
        _ => bail!("usage: generate EVENTS | QUERY 1 FOLDER OUTPUT"),
    }
}
