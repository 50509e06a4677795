//! Runs a program that measures by itself, and prints figures.

use anyhow::Result;

use crate::Bench;
use crate::build::{self, Allocator, Binary};
use crate::process::Running;
use crate::results::{Row, parse_rows};

pub fn measure(bench: &Bench, binary: Binary, rows: &[impl AsRef<str>]) -> Result<Vec<Row>> {
    let mut command = bench.cores.on_all(build::binary(bench, binary, Allocator::System)?);
    command.args([bench.options.scale.to_string(), bench.options.runs.to_string()]);
    command.args(rows.iter().map(AsRef::as_ref));
    let [figures, _] =
        bench.in_scratch_folder(|folder| Running::start(command.current_dir(folder))?.output())?;
    parse_rows(figures.lines())
}
