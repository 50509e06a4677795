//! `steps SCALE RUNS [CASE…]`: every source, step and sink, beside a hand-written loop.
//! Its files go in the current directory.

mod aggregates;
mod data;
mod formats;
mod joins;
mod many_inputs;
mod plumbing;
mod sinks;
mod sources;
mod stateless;
mod time;
mod user_source;

type Case = peers::cases::Case<data::Data>;

fn main() -> anyhow::Result<()> {
    let groups = [
        sources::CASES,
        many_inputs::CASES,
        stateless::CASES,
        formats::CASES,
        aggregates::CASES,
        time::CASES,
        joins::CASES,
        sinks::CASES,
    ];
    plumbing::allow_many_files()?;
    peers::cases::measure(groups.into_iter().flatten())
}
