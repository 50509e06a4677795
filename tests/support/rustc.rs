//! Compiles programs against the library that cargo has just built. A package of their own would
//! build all its dependencies again.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

/// A command for `program`, which knows the library as `name`. It leaves its output in `folder`.
pub fn rustc(program: &Path, name: &str, folder: &Path) -> Command {
    static LIBRARY: LazyLock<PathBuf> = LazyLock::new(find_library);
    rustc_with(&LIBRARY, program, name, folder)
}

fn rustc_with(library: &Path, program: &Path, name: &str, folder: &Path) -> Command {
    let mut command = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    command
        .args(["--edition", "2024", "--extern", &format!("{name}={}", library.display())])
        .arg(format!("-Ldependency={}", library.parent().unwrap().display()))
        .arg("--out-dir")
        .args([folder, program]);
    command
}

/// Cargo keeps one for each set of features that it has built. The newest that works is up to date.
fn find_library() -> PathBuf {
    let built = fs::read_dir(env::current_exe().unwrap().parent().unwrap()).unwrap();
    let mut libraries: Vec<_> = built.map(|file| file.unwrap().path()).collect();
    libraries.retain(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libdataflow-") && name.ends_with(".rlib")
    });
    libraries.sort_by_key(|path| path.metadata().unwrap().modified().unwrap());

    let folder = tempfile::tempdir().unwrap();
    let (probe, mut needs) = (folder.path().join("probe.rs"), String::new());
    if cfg!(feature = "full") {
        needs += "#![parallel] #![checkpoint(\"\")] csv::<(u8,)>(\"\") -> to_json -> print;";
    }
    if cfg!(feature = "parquet") {
        needs += "parquet::<(u8,)>(\"\") -> print;";
    }
    fs::write(
        &probe,
        format!("fn main() {{ dataflow::dataflow! {{ {needs} file(\"\") -> print }}; }}"),
    )
    .unwrap();
    let works = |library: &PathBuf| {
        let mut command = rustc_with(library, &probe, "dataflow", folder.path());
        command.arg("--emit=metadata").output().unwrap().status.success()
    };
    libraries.into_iter().rfind(works).expect("cargo builds the library before its tests")
}
