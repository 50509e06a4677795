//! The Python that has DuckDB, Polars and ClickHouse.

use std::path::PathBuf;

use anyhow::Result;

use crate::Bench;
use crate::build::{package_dir, run_to_success};

/// Installs the engines from PyPI, unless they are there, and gives the interpreter.
pub fn interpreter(bench: &Bench) -> Result<PathBuf> {
    let venv = bench.target_dir.join("venv");
    if !venv.join("bin/pip").exists() {
        run_to_success(bench.cores.on_all("python3").args(["-m", "venv"]).arg(&venv))?;
    }
    let python = venv.join("bin/python");
    let mut pip = bench.cores.on_all(&python);
    pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--requirement"]);
    run_to_success(pip.arg(file("requirements.txt")))?;
    Ok(python)
}

pub fn file(name: &str) -> PathBuf {
    package_dir().join("python").join(name)
}
