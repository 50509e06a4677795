//! What the real rust-analyzer makes of a job. `.ci/checks/editor` installs it and runs these.
//!
//! A probe is the body of a `dataflow!` with `$0` for the cursor. It is typed into a small package,
//! after the items of `prelude.rs`.

#![cfg(feature = "full")]

mod completion;
mod editor;
mod flows;
mod lsp;
mod navigation;
mod prelude;
mod types;
