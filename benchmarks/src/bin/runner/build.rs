//! Builds the engines with cargo.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::Bench;

/// As `cargo run` tells it: checkouts that share a target directory also share this program.
pub fn package_dir() -> PathBuf {
    std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or(env!("CARGO_MANIFEST_DIR").into()).into()
}

/// A program of this package, and the features that it is built with.
#[derive(Clone, Copy)]
pub struct Binary {
    pub name: &'static str,
    pub features: &'static str,
}

impl Binary {
    /// Ours all have the same features, so that the library is built once.
    pub const fn ours(name: &'static str) -> Self {
        Self { name, features: "full,nexmark" }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Allocator {
    System,
    Mimalloc,
}

impl Allocator {
    pub fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::Mimalloc => "mimalloc",
        }
    }
}

/// Builds one binary alone, so that its code does not depend on which other engines were chosen.
pub fn binary(bench: &Bench, binary: Binary, allocator: Allocator) -> Result<PathBuf> {
    let mut cargo = cargo_build(bench, &package_dir(), &bench.target_dir);
    cargo.args(["--bin", binary.name]);
    cargo.args(["--profile", "release", "--features", binary.features]);
    if allocator == Allocator::Mimalloc {
        cargo.args(["--features", "mimalloc"]);
    }
    run_to_success(&mut cargo)?;

    // A build with other features overwrites cargo's own copy.
    let kept_dir = bench.target_dir.join("engines").join(allocator.name()).join(binary.features);
    fs::create_dir_all(&kept_dir)?;
    let kept = kept_dir.join(binary.name);
    fs::copy(bench.target_dir.join("release").join(binary.name), &kept)
        .with_context(|| format!("copy to {}", kept.display()))?;
    Ok(kept)
}

pub fn cargo_build(bench: &Bench, package: &Path, target_dir: &Path) -> Command {
    let mut cargo = bench.cores.on_all(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["build", "--quiet"]);
    cargo.arg("--manifest-path").arg(package.join("Cargo.toml"));
    cargo.arg("--target-dir").arg(target_dir);
    // Build scripts watch the variables that `cargo run` sets to describe the runner's package.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    cargo
}

pub fn run_to_success(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("start {command:?}"))?;
    ensure!(status.success(), "{command:?} ended with {status}");
    Ok(())
}
