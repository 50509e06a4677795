//! Finds and opens the files that a pattern names.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use dataflow_core::{Ranges, Remote, Result};
use glob::{MatchOptions, Pattern};

pub(super) struct Files {
    pub pattern: String,
    /// The bucket, and the length of its `s3://bucket/`.
    remote: Option<(Arc<dyn Remote>, usize)>,
}

impl Files {
    pub fn new(
        pattern: &Path,
        open_remote: impl FnOnce(&str) -> io::Result<(Arc<dyn Remote>, &str)>,
    ) -> io::Result<Self> {
        let mut pattern = pattern
            .to_str()
            .ok_or_else(|| io::Error::other("the pattern is not UTF-8"))?
            .to_owned();
        let mut remote = None;
        if let Some(address) = pattern.strip_prefix("s3://") {
            pattern.extend((!address.contains('/')).then_some('/'));
            let (bucket, rest) = open_remote(&pattern)?;
            remote = Some((bucket, pattern.len() - rest.len()));
        }
        Ok(Self { pattern, remote })
    }

    pub fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    /// The names of the files, in order. A folder stands for all that are in it, at any depth.
    pub fn find(&self) -> Result<Vec<String>> {
        let folder = self.pattern.trim_end_matches('/');
        let is_glob = self.pattern.contains(['*', '?', '[']);
        let mut names = match &self.remote {
            Some((remote, start)) => {
                let (bucket, rest) = self.pattern.split_at(*start);
                let below = if is_glob { Vec::new() } else { remote.sizes(rest)? };
                let keys = match below.is_empty() {
                    true => remote.glob(rest)?,
                    false => below.into_iter().filter(|it| it.1 > 0).map(|it| it.0).collect(),
                };
                keys.into_iter().map(|key| format!("{bucket}{key}")).collect()
            }
            None if Path::new(&self.pattern).is_file() => vec![self.pattern.clone()],
            None if Path::new(&self.pattern).is_dir() => {
                local(&(Pattern::escape(folder) + "/**/*"))?
            }
            None => local(&self.pattern)?,
        };
        // Writers leave such as `_SUCCESS` and `_temporary/` beside their files.
        let literal = self.pattern.split(['*', '?', '[']).next().unwrap_or_default();
        let depth = Path::new(literal).iter().filter(|it| *it != ".").count();
        let depth = depth - usize::from(is_glob && depth > 0 && !literal.ends_with('/'));
        names.retain(|name| {
            let mut found = Path::new(name).iter().filter(|it| *it != ".").skip(depth);
            *name == self.pattern
                || !found.any(|it| matches!(it.as_encoded_bytes(), [b'.' | b'_', ..]))
        });
        names.sort();
        if names.is_empty() { Err("no file matches".into()) } else { Ok(names) }
    }

    pub fn open(&self, name: &str) -> io::Result<Arc<dyn Ranges>> {
        if let Some((remote, start)) = &self.remote {
            return remote.open(&name[*start..]);
        }
        let file = File::open(name)?;
        Ok(Arc::new(Local { size: file.metadata()?.len(), file: Mutex::new(file) }))
    }
}

fn local(pattern: &str) -> Result<Vec<String>> {
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    let mut names = Vec::new();
    for path in glob::glob_with(pattern, options)? {
        let path = path?;
        if !path.is_dir() {
            names.push(path.to_str().ok_or_else(|| format!("{path:?} is not UTF-8"))?.to_owned());
        }
    }
    Ok(names)
}

struct Local {
    file: Mutex<File>,
    size: u64,
}

impl Ranges for Local {
    fn size(&self) -> u64 {
        self.size
    }

    fn range(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        let length = range.end - range.start;
        let mut bytes = Vec::with_capacity(length as usize);
        file.seek(SeekFrom::Start(range.start))?;
        let read = Read::take(&mut *file, length).read_to_end(&mut bytes)?;
        if read as u64 == length { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
}
