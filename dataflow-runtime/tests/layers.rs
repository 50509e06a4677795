//! Each top-level module uses only those that `lib.rs` declares before it.

use std::fs;
use std::path::{Path, PathBuf};

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(Some(path.with_extension("rs")).filter(|file| file.is_file())),
    }
}

/// Exported macros are named from the root, whichever layer has them.
fn is_macro(path: &str) -> bool {
    path.trim_start_matches(['{', '\n', ' ']).starts_with("__")
}

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

#[test]
fn no_layer_uses_a_later_one() {
    let root = fs::read_to_string(source().join("lib.rs")).unwrap();
    let declared = root.lines().map(|line| line.trim_start_matches("pub ").strip_prefix("mod "));
    let layers: Vec<_> = declared.flatten().map(|name| name.trim_end_matches(';')).collect();
    let mut paths = 0;
    for (depth, &layer) in layers.iter().enumerate() {
        // The built-in connectors get helpers for locks, files and text, and no way into the job.
        let allowed = if layer == "connectors" { &layers[..2] } else { &layers[..depth] };
        for file in files(&source().join(layer)) {
            let text = fs::read_to_string(&file).unwrap();
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            // A macro's `$crate` is resolved in the user's code.
            let code = code.collect::<Vec<_>>().join("\n").replace("$crate::", "");
            for rest in code.split("crate::").skip(1).filter(|rest| !is_macro(rest)) {
                let used = rest.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                let is_allowed = used == layer || allowed.contains(&used);
                assert!(is_allowed, "{} uses `crate::{used}`", file.display());
                paths += 1;
            }
        }
    }
    assert!(paths > 100, "only {paths} paths were found");
}

#[test]
fn features_add_modules_and_few_branches() {
    let texts = files(&source()).into_iter().map(|file| fs::read_to_string(file).unwrap());
    let is_gate = |line: &&str| line.contains("cfg") && line.contains("feature = ");
    let gates: usize = texts.map(|text| text.lines().filter(is_gate).count()).sum();
    assert!((1..=50).contains(&gates), "{gates} lines test a feature");
}
