//! The text that jobs are written in, and messages that point into it.

use std::cell::OnceCell;
use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

pub struct Source {
    pub name: String,
    pub text: String,
    line_starts: OnceCell<Vec<usize>>,
}

/// What is wrong with some bytes of a text.
pub struct Mistake {
    pub range: Range<usize>,
    pub cause: String,
}

impl Mistake {
    pub fn new(range: Range<usize>, cause: impl ToString) -> Self {
        Self { range, cause: cause.to_string() }
    }
}

impl Source {
    pub fn new(name: String, text: &str) -> Self {
        // rustc drops these too before it reads any token.
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n");
        Self { name, text, line_starts: OnceCell::new() }
    }

    pub fn read(path: &Path) -> Result<Self, String> {
        let name = name_of(path);
        match std::fs::read_to_string(path) {
            Ok(text) => Ok(Self::new(name, &text)),
            Err(error) => Err(format!("cannot read {name}: {error}")),
        }
    }

    /// A message in rustc's manner, which underlines the bytes of `range`.
    pub fn message(
        &self,
        level: Level<'_>,
        title: &str,
        range: Range<usize>,
        help: Option<&str>,
    ) -> String {
        // A bare `∪` is lexed as a `|`, which is shorter.
        let range =
            self.text.floor_char_boundary(range.start)..self.text.ceil_char_boundary(range.end);
        // The renderer indexes all the text that it is given, for each message.
        let starts = self.line_starts.get_or_init(|| {
            [0].into_iter().chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect()
        });
        let line_of = |offset: usize| starts.partition_point(|&start| start <= offset);
        let first_line = line_of(range.start);
        let start = starts[first_line - 1];
        let end = starts.get(line_of(range.end)).map_or(self.text.len(), |&next| next);
        let snippet = Snippet::source(&self.text[start..end])
            .path(&self.name)
            .line_start(first_line)
            .annotation(AnnotationKind::Primary.span(range.start - start..range.end - start));
        let help = help.map(|help| Level::HELP.message(help));
        render(level.primary_title(title).element(snippet).elements(help)) + "\n"
    }
}

pub fn name_of(path: &Path) -> String {
    path.to_string_lossy().replace(char::is_control, "\u{fffd}")
}

/// An error that has no place.
pub fn error(title: &str) -> String {
    render(Group::with_title(Level::ERROR.primary_title(title))) + "\n"
}

/// The colours are stripped on the way out, unless that is a terminal.
pub fn render(group: Group<'_>) -> String {
    Renderer::styled().render(&[group]) + "\n"
}
