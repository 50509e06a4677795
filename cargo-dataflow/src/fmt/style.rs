//! A project's settings for rustfmt, and columns and indentation by them.

use std::fs;
use std::path::{Path, PathBuf};

use toml::{Table, Value};
use unicode_width::UnicodeWidthStr;

use crate::tokens;

#[derive(Clone, Copy)]
pub struct Style {
    pub max_width: usize,
    /// The columns of one level of indentation.
    pub tab: usize,
    pub hard_tabs: bool,
}

impl Style {
    pub fn width(self, line: &str) -> usize {
        line.split('\t').map(|part| part.width() + self.tab).sum::<usize>() - self.tab
    }

    /// The column at which `text` ends.
    pub fn column(self, text: &str) -> usize {
        self.width(last_line(text))
    }

    /// The columns of indentation of the line on which `text` ends.
    pub fn indent_at_end(self, text: &str) -> usize {
        let line = last_line(text);
        self.width(&line[..line.len() - line.trim_start_matches([' ', '\t']).len()])
    }

    pub fn indentation(self, columns: usize) -> String {
        let tabs = if self.hard_tabs { columns / self.tab } else { 0 };
        "\t".repeat(tabs) + &" ".repeat(columns - tabs * self.tab)
    }

    /// Moves all but the first line of `code` from one indentation to another. White space inside
    /// a token, such as a string, stays as it is.
    pub fn shift(self, code: &str, from: usize, to: usize) -> String {
        let mut tokens = tokens::lexemes(code)
            .filter(|(_, lexeme)| !tokens::is_comment(lexeme) || tokens::is_doc_comment(lexeme))
            .map(|(start, token)| start..start + token.len())
            .peekable();
        let mut copied = 0;
        let edits = code.match_indices('\n').filter_map(|(at, _)| {
            while let Some(token) = tokens.next_if(|token| token.end <= at) {
                copied = token.end;
            }
            if tokens.peek().is_some_and(|token| token.contains(&at)) {
                return None;
            }
            let rest = code[at + 1..].trim_start_matches([' ', '\t']);
            let start = code[..at].trim_end_matches([' ', '\t']).len().max(copied);
            let end = code.len() - rest.len();
            copied = end;
            let columns = self.width(&code[at + 1..end]).saturating_sub(from) + to;
            let indentation = self.indentation(if rest.starts_with('\n') { 0 } else { columns });
            Some((start..end, format!("\n{indentation}")))
        });
        tokens::splice(code, edits)
    }
}

fn last_line(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or(text)
}

/// The nearest folder that settles how `file` is formatted. Files that share it are formatted together.
pub fn project_of(file: &Path) -> PathBuf {
    let has_settings = |folder: &&Path| {
        ["rustfmt.toml", ".rustfmt.toml", "Cargo.toml"]
            .iter()
            .any(|name| folder.join(name).is_file())
    };
    let folders = || file.ancestors().skip(1);
    folders().find(has_settings).or(folders().last()).unwrap_or(file).to_owned()
}

/// The edition that `cargo fmt` would pass to rustfmt for a file in `folder`.
pub fn edition(folder: &Path) -> Result<Option<String>, String> {
    for path in folder.ancestors().map(|folder| folder.join("Cargo.toml")) {
        let Ok(text) = fs::read_to_string(&path) else { continue };
        let manifest: Table =
            text.parse().map_err(|error| format!("cannot parse {}: {error}", path.display()))?;
        let own = manifest.get("package").map(|package| package.get("edition"));
        let shared = || manifest.get("workspace")?.get("package")?.get("edition");
        match own {
            Some(None) => return Ok(Some("2015".to_owned())),
            Some(Some(Value::String(edition))) => return Ok(Some(edition.clone())),
            _ if let Some(Value::String(edition)) = shared() => return Ok(Some(edition.clone())),
            _ => {}
        }
    }
    Ok(None)
}
