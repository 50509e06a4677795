//! Where checkpoints are kept: a folder, or a URL.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dataflow_core::{GiveUp, Objects, OpenUrl};

use crate::text::secrets::mask;

#[derive(Clone)]
pub(crate) enum Place {
    Folder(PathBuf),
    /// With what opens it, if the program has the feature.
    Url(String, Option<OpenUrl>),
}

impl Place {
    pub fn new(place: &Path, open_url: Option<OpenUrl>) -> Self {
        let is_url = |text: &&str| {
            let scheme = text.split_once("://").map_or("", |(scheme, _)| scheme);
            scheme.len() > 1 && scheme.chars().all(|c| c.is_ascii_alphanumeric())
        };
        match place.to_str().filter(is_url) {
            Some(url) => Self::Url(url.to_owned(), open_url),
            None => Self::Folder(place.to_owned()),
        }
    }

    pub fn url(&self) -> Option<&str> {
        if let Self::Url(url, _) = self { Some(url) } else { None }
    }

    pub fn open_url(
        url: &str,
        open: Option<OpenUrl>,
        give_up: GiveUp,
    ) -> io::Result<Arc<dyn Objects>> {
        match open {
            _ if !url.starts_with("s3://") => {
                Err(io::Error::other("a place is a folder or an `s3://` URL"))
            }
            Some(open) => open(url, give_up),
            None => Err(io::Error::other("an `s3://` place needs the feature `s3`")),
        }
    }

    /// The command that removes a step, an input or an output from its checkpoint.
    pub fn drop_command(&self, name: &str) -> String {
        format!("`cargo dataflow state {} --drop {}`", quoted(&self.to_string()), quoted(name))
    }
}

/// `text` as one word of a shell.
fn quoted(text: &str) -> String {
    match text.chars().all(|c| c.is_ascii_alphanumeric() || "/:._-".contains(c)) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(folder) => folder.display().fmt(f),
            Self::Url(url, _) => f.write_str(&mask(url)),
        }
    }
}

/// The first argument of `#![checkpoint]`. `Form` only keeps the impls apart.
#[diagnostic::on_unimplemented(
    message = "`checkpoint` takes a folder, an `s3://` URL, or an `Option` of either, found `{Self}`",
    label = "expected a path or a string"
)]
pub trait IntoPlace<Form> {
    /// `None` if nothing is to be saved.
    fn place(&self) -> Option<&Path>;
}

#[diagnostic::do_not_recommend]
impl<P: AsRef<Path> + ?Sized> IntoPlace<()> for P {
    fn place(&self) -> Option<&Path> {
        Some(self.as_ref())
    }
}

#[diagnostic::do_not_recommend]
impl<P: AsRef<Path>> IntoPlace<Option<()>> for Option<P> {
    fn place(&self) -> Option<&Path> {
        self.as_ref().map(P::as_ref)
    }
}

#[diagnostic::do_not_recommend]
impl<P: AsRef<Path>> IntoPlace<Option<()>> for &Option<P> {
    fn place(&self) -> Option<&Path> {
        self.as_ref().map(P::as_ref)
    }
}
