//! Finds the objects that a pattern names.

use std::io;

use glob::{MatchOptions, Pattern};

use crate::bucket::{Bucket, Object, invalid};

const WILDCARDS: [char; 3] = ['*', '?', '['];

impl Bucket {
    /// The objects that a key, a glob or a folder names, in the order of their keys.
    ///
    /// A folder stands for the objects directly in it. As in a shell, no wildcard matches a slash or
    /// a leading dot. Empty objects are left out, since consoles make them to stand for folders.
    pub fn matching(&self, pattern: &str) -> io::Result<Vec<Object>> {
        let literal = pattern.split(WILDCARDS).next().unwrap_or_default();
        let folder = &pattern[..literal.rfind('/').map_or(0, |slash| slash + 1)];
        let rest = &pattern[folder.len()..];
        let glob =
            Pattern::new(&(Pattern::escape(folder) + if rest.is_empty() { "*" } else { rest }));
        let glob = glob.map_err(invalid)?;
        let options = MatchOptions {
            require_literal_separator: true,
            require_literal_leading_dot: true,
            case_sensitive: true,
        };
        let is_deep = rest.contains('/') || rest.contains("**");
        let mut objects = if is_deep { self.list_all(folder)? } else { self.list(folder)? };
        objects.retain(|object| object.size > 0 && glob.matches_with(&object.key, options));
        if objects.is_empty() && literal == pattern && !rest.is_empty() {
            return self.matching(&format!("{pattern}/"));
        }
        objects.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(objects)
    }
}
