//! From the paths on the command line to files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::{DirEntry, WalkDir};

/// A file to look at.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Target {
    pub path: PathBuf,
    /// A line of the only job that is wanted.
    pub line: Option<usize>,
}

/// The files that `paths` name, each once, and a message for whatever cannot be listed.
pub fn list(paths: &[PathBuf]) -> Vec<Result<Target, String>> {
    let mut targets = if paths.is_empty() {
        current_package()
    } else {
        paths.iter().flat_map(|path| named(path)).collect()
    };
    let mut seen = HashSet::new();
    targets.retain(|target| target.as_ref().map_or(true, |target| seen.insert(target.clone())));
    targets
}

fn named(path: &Path) -> Vec<Result<Target, String>> {
    if path.is_dir() {
        return walk(path, |_| true);
    }
    let numbered = path.to_str().filter(|_| !path.exists()).and_then(split_number);
    // A column may follow, as in a place that is copied from an error.
    let (path, line) = match numbered {
        Some((file, number)) => {
            let (file, line) = split_number(file).unwrap_or((file, number));
            (Path::new(file), Some(line))
        }
        None => (path, None),
    };
    vec![Ok(Target { path: tidy(path), line })]
}

fn split_number(text: &str) -> Option<(&str, usize)> {
    let (rest, number) = text.rsplit_once(':')?;
    Some((rest, number.parse().ok()?))
}

fn tidy(path: &Path) -> PathBuf {
    path.strip_prefix(".").unwrap_or(path).to_owned()
}

/// The files of the nearest package, or of all members at the root of a virtual workspace.
fn current_package() -> Vec<Result<Target, String>> {
    let here = env::current_dir().unwrap_or_default();
    let Some(height) = here.ancestors().position(has_manifest) else {
        let advice = "name a file or a folder, or pass a job with `-e`";
        return vec![Err(format!("no Cargo.toml in this folder or above it: {advice}"))];
    };
    let root: PathBuf = ["."].into_iter().chain(std::iter::repeat_n("..", height)).collect();
    let manifest = fs::read_to_string(root.join("Cargo.toml")).unwrap_or_default();
    let is_package = manifest.lines().any(|line| line.trim_start().starts_with("[package]"));
    walk(&root, |folder| !(is_package && has_manifest(folder)))
}

fn has_manifest(folder: &Path) -> bool {
    folder.join("Cargo.toml").is_file()
}

fn walk(root: &Path, enters: impl Fn(&Path) -> bool) -> Vec<Result<Target, String>> {
    let is_wanted = |entry: &DirEntry| match entry.file_type().is_dir() {
        _ if entry.depth() == 0 => true,
        _ if entry.file_name().as_encoded_bytes().starts_with(b".") => false,
        true => !is_build_output(entry.path()) && enters(entry.path()),
        false => entry.path().extension().is_some_and(|extension| extension == "rs"),
    };
    let entries = WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_wanted);
    let targets = entries.filter_map(|entry| match entry {
        Ok(file) if file.path().is_file() => {
            Some(Ok(Target { path: tidy(file.path()), line: None }))
        }
        Ok(_) => None,
        Err(error) => Some(Err(error.to_string())),
    });
    targets.collect()
}

fn is_build_output(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").exists()
        || (folder.ends_with("target") && folder.parent().is_some_and(has_manifest))
}
