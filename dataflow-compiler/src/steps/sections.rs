//! The table, as the library's `reference` module divides it.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident};

use super::{Role, SETTINGS, STEPS, Step, WINDOWS};

/// One module of the reference. As tokens, it is that module's name.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Section {
    Sources,
    Combiners,
    Steps,
    Sinks,
    Windows,
    Settings,
}

impl Section {
    pub const ALL: [Self; 6] =
        [Self::Sources, Self::Combiners, Self::Steps, Self::Sinks, Self::Windows, Self::Settings];

    /// The section of a row of [`STEPS`].
    pub fn of(step: &Step) -> Self {
        match step.role {
            Role::Source => Self::Sources,
            Role::Union | Role::Pair => Self::Combiners,
            Role::Step | Role::SideOutput => Self::Steps,
            Role::Sink => Self::Sinks,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sources => "sources",
            Self::Combiners => "combiners",
            Self::Steps => "steps",
            Self::Sinks => "sinks",
            Self::Windows => "windows",
            Self::Settings => "settings",
        }
    }

    pub fn rows(self) -> impl Iterator<Item = &'static Step> {
        let (table, is_whole) = match self {
            Self::Windows => (WINDOWS, true),
            Self::Settings => (SETTINGS, true),
            _ => (&STEPS[..], false),
        };
        table.iter().filter(move |row| is_whole || Self::of(row) == self)
    }
}

impl ToTokens for Section {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        format_ident!("{}", self.name()).to_tokens(tokens);
    }
}
