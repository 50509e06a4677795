//! The tree as tidy text, for graphs and messages.

use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};

use quote::{ToTokens, quote};

use super::tree::{Argument, Call, Loop, Operand, Pipeline};

/// `text` on one line, cut to a length that suits a message.
pub(crate) fn shorten(text: &str) -> String {
    const CHARS: usize = 60;
    let line = text.lines().map(str::trim).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(CHARS) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}

/// Formats `part` as it stands between `before` and `after` in `item`, since prettyplease takes
/// only whole files. It panics on syntax that it does not know, and the plain tokens then serve.
fn formatted(
    item: proc_macro2::TokenStream,
    before: &str,
    after: &str,
    part: &impl ToTokens,
) -> String {
    let file = syn::parse2(item).ok();
    let text =
        file.and_then(|file| catch_unwind(AssertUnwindSafe(|| prettyplease::unparse(&file))).ok());
    let inner =
        text.as_deref().and_then(|text| text.strip_prefix(before)?.trim_end().strip_suffix(after));
    inner.map_or_else(|| part.to_token_stream().to_string(), str::to_owned)
}

fn expression(value: &syn::Expr) -> String {
    formatted(quote!(const _: () = #value;), "const _: () = ", ";", value)
}

fn joined<T: Display>(parts: impl IntoIterator<Item = T>, separator: &str) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(separator)
}

impl Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.iter().try_for_each(|name| write!(f, "{name} = "))?;
        f.write_str(&expression(&self.value))
    }
}

impl Call {
    /// Its name, or a flow's path.
    pub fn name_text(&self) -> String {
        let Some(path) = &self.path else { return self.name.to_string() };
        formatted(quote!(const _: () = #path;), "const _: () = ", ";", path)
    }

    /// Its text, with `streams` in place of its streams. A checkpoint knows a step by this, so the
    /// options that help it to are left out.
    pub fn text_with(&self, streams: impl Iterator<Item = String>) -> String {
        let mut text = self.name_text();
        if let Some(ty) = &self.type_argument {
            text += &format!("::<{}>", formatted(quote!(type T = #ty;), "type T = ", ";", ty));
        }
        let is_shown =
            |it: &&Argument| it.name.as_ref().is_none_or(|name| name != "id" && name != "migrate");
        let arguments =
            streams.chain(self.arguments.iter().filter(is_shown).map(Argument::to_string));
        let arguments = joined(arguments, ", ");
        if self.has_parentheses && (self.arguments.is_empty() || !arguments.is_empty()) {
            text += &format!("({arguments})");
        }
        text
    }
}

impl Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text_with(self.streams.iter().map(Pipeline::to_string)))
    }
}

impl Loop {
    /// `for pattern in items`, or what stands before a branch.
    pub fn header(&self) -> String {
        match self.branch {
            Some(0) => return format!("if {}", expression(&self.items)),
            Some(_) if expression(&self.items) == "true" => return "else".to_owned(),
            Some(_) => return format!("else if {}", expression(&self.items)),
            None => {}
        }
        let pattern = &self.pattern;
        let pattern = formatted(quote!(fn f(#pattern: T) {}), "fn f(", ": T) {}", pattern);
        format!("for {pattern} in {}", expression(&self.items))
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Call(call) => call.fmt(f),
            Self::Parenthesized(pipeline) => write!(f, "({pipeline})"),
            Self::Loop(each) => write!(f, "{} {{ {} }}", each.header(), each.body),
        }
    }
}

impl Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&joined(&self.operands, " | "))?;
        self.steps.iter().try_for_each(|step| write!(f, " -> {step}"))
    }
}
