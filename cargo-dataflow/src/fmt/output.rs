//! Where a formatted text goes: back into its file, or into a diff.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use annotate_snippets::renderer::{AnsiColor, Style};
use similar::{DiffTag, TextDiff};

/// `new` with the byte order mark and the line ends of `original`, which reads as `old` without
/// them. A line that has changed ends as the first line does.
pub fn encode_like(original: &str, old: &str, new: &str) -> String {
    let unmarked = original.strip_prefix('\u{feff}').unwrap_or(original);
    let mut text = original[..original.len() - unmarked.len()].to_owned();
    if unmarked == old {
        return text + new;
    }
    let [written, old, new] =
        [unmarked, old, new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
    let line_end = if written[0].ends_with("\r\n") { "\r\n" } else { "\n" };
    for change in similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new) {
        match change.as_tag_tuple() {
            (DiffTag::Equal, kept, _) => text.extend(written[kept].iter().copied()),
            (_, _, added) => {
                text.extend(new[added].iter().map(|line| line.replace('\n', line_end)))
            }
        }
    }
    text
}

/// Replaces the file in one step, so that a failure leaves it as it was. `path` has no links.
pub fn replace(path: &Path, old: &str, new: &str) -> io::Result<()> {
    // Renaming would also replace a file that the user may not write.
    let metadata = OpenOptions::new().write(true).open(path)?.metadata()?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(new.as_bytes())?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away. Anyone else becomes its owner, as with an editor.
        let _ = fchown(&file, Some(metadata.uid()), Some(metadata.gid()))
            .or_else(|_| fchown(&file, None, Some(metadata.gid())));
    }
    file.as_file().set_permissions(metadata.permissions())?;
    file.as_file().sync_all()?;
    if fs::read(path)? != old.as_bytes() {
        return Err(io::Error::other("it has changed since it was read"));
    }
    file.persist(path)?;
    Ok(())
}

/// A unified diff. Its colours are stripped on the way out, unless that is a terminal.
pub fn diff(name: &str, old: &str, new: &str) -> String {
    let diff = TextDiff::from_lines(old, new).unified_diff().header(name, name).to_string();
    let lines = diff.lines().map(|line| {
        let style = match line.bytes().next() {
            Some(b'-') => AnsiColor::Red.on_default(),
            Some(b'+') => AnsiColor::Green.on_default(),
            _ => Style::new(),
        };
        format!("{style}{line}{style:#}\n")
    });
    lines.collect()
}
