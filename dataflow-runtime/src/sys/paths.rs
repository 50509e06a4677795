//! The names of files.

use std::path::Path;

/// Whether two paths lead to one regular file, or would if it were made.
pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    match (a.metadata(), b.metadata()) {
        // Only regular files are overwritten, and opening a pipe to compare it would block.
        (Ok(first), Ok(second)) => {
            first.is_file() && second.is_file() && same_file::is_same_file(a, b).unwrap_or(false)
        }
        (Err(_), Err(_)) => {
            let folder =
                |path: &Path| std::path::absolute(path).ok()?.parent()?.canonicalize().ok();
            a.file_name() == b.file_name() && folder(a).is_some_and(|own| Some(own) == folder(b))
        }
        _ => false,
    }
}

/// Makes the names in a folder last. Only Unix has, and needs, a way to.
pub(crate) fn sync_folder(folder: &Path) -> std::io::Result<()> {
    match cfg!(unix).then(|| std::fs::File::open(folder)) {
        // A folder that may be entered and not listed cannot be opened, so it cannot be synced.
        Some(Err(error)) if error.kind() == std::io::ErrorKind::PermissionDenied => Ok(()),
        Some(opened) => opened?.sync_all(),
        None => Ok(()),
    }
}
