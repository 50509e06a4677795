//! `parquet` and `format = parquet`. `PYTHON` names a Python that has DuckDB and pyarrow.

#[allow(dead_code, reason = "other targets use the rest")]
#[path = "../support/cluster.rs"]
mod cluster;
mod jobs;
#[path = "../support/kills.rs"]
mod kills;
mod mistakes;
mod orders;

use std::path::Path;
use std::process::Command;

use serde::de::DeserializeOwned;

fn peers(task: &str, folder: &Path) {
    let python = std::env::var("PYTHON").expect("see .ci/checks/parquet");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/parquet/peers.py");
    let output = Command::new(python).arg(script).arg(task).arg(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// A folder with the files that DuckDB and pyarrow write.
fn theirs() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    peers("write", folder.path());
    folder
}

fn read<T: DeserializeOwned + Send + 'static>(
    pattern: impl AsRef<Path>,
) -> dataflow::Result<Vec<T>> {
    dataflow::dataflow! { parquet::<T>(pattern) -> collect }.run()
}
