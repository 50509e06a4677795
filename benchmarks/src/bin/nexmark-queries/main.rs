//! All of Nexmark's queries, from JSON files to JSON lines. `nexmark.md` describes them.
//!
//! `nexmark-queries generate EVENTS` writes the inputs into the current directory, and
//! `nexmark-queries q4 q9` then writes `q4.json` and `q9.json`.

mod events;
mod queries;

use anyhow::{Context, Result, bail};

fn main() -> Result<()> {
    let args = Vec::from_iter(std::env::args().skip(1));
    match &args[..] {
        [] => bail!("usage: generate EVENTS | QUERY…"),
        [generate, count] if generate == "generate" => events::generate(count.parse()?),
        names => names.iter().try_for_each(|name| {
            let number = name.strip_prefix('q').and_then(|number| number.parse::<usize>().ok());
            let query = number.and_then(|number| queries::ALL.get(number));
            Ok(query.with_context(|| format!("no query is called {name}"))?(&format!(
                "{name}.json"
            ))?)
        }),
    }
}
