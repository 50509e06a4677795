//! Checks that formatting has kept a text's tokens and comments.

use crate::tokens::{self, Token};

/// Whether two texts differ only in white space, in `∪` for `|`, and in the punctuation that
/// means nothing to Rust and that rustfmt sets by the layout.
pub fn same_code(old: &str, new: &str) -> bool {
    old == new
        || (comments(old).eq(comments(new))
            && essentials(old).is_some_and(|old| Some(old) == essentials(new)))
}

fn comments(text: &str) -> impl Iterator<Item = char> {
    let comments = tokens::lexemes(text).filter(|(_, lexeme)| tokens::is_comment(lexeme));
    comments.flat_map(|(_, comment)| comment.chars()).filter(|c| !c.is_whitespace())
}

fn essentials(text: &str) -> Option<Vec<&str>> {
    let mut kept = Vec::new();
    keep(&tokens::tree(text).ok()?, &mut kept);
    Some(kept)
}

fn keep<'t>(tokens: &[Token<'t>], kept: &mut Vec<&'t str>) {
    for (index, token) in tokens.iter().enumerate() {
        match token.text {
            "∪" => kept.push("|"),
            // rustfmt can double a comma that follows a comment.
            "," if index > 0 && tokens[index - 1].text == "," => kept.push(",,"),
            "," => keep_comma(kept),
            ";" if is_optional_semicolon(tokens, index) => {}
            ">" => {
                kept.pop_if(|last| *last == ",");
                kept.push(">");
            }
            text if text.starts_with(['(', '[', '{']) => keep_group(token, kept),
            text => kept.push(text),
        }
    }
}

/// A match arm that ends in a block needs no comma.
fn keep_comma(kept: &mut Vec<&str>) {
    if !matches!(kept.last(), Some(&("}" | ","))) {
        kept.push(",");
    }
}

fn keep_group<'t>(group: &Token<'t>, kept: &mut Vec<&'t str>) {
    let inner = &group.inner[..];
    let is_arm = kept.ends_with(&["=", ">"]);
    let is_statement_end = |at: usize| inner[at].text == ";" && !is_optional_semicolon(inner, at);
    // The body of a closure or of an arm needs no braces if it is one expression.
    if group.opens_with('{')
        && (is_arm || kept.ends_with(&["|"]))
        && !(0..inner.len()).any(is_statement_end)
    {
        keep(inner, kept);
        if is_arm {
            keep_comma(kept);
        }
        return;
    }
    let ends_callee = |c: char| c.is_alphanumeric() || "_>!)]?".contains(c);
    let could_be_tuple_of_one = group.opens_with('(')
        && !kept.last().is_some_and(|last| last.ends_with(ends_callee))
        && inner.iter().filter(|token| token.text == ",").count() == 1;
    let (open, close) = match kept[..] {
        [.., "vec", "!"] => ("[", "]"),
        _ => (&group.text[..1], &group.text[group.text.len() - 1..]),
    };
    kept.push(open);
    keep(inner, kept);
    kept.pop_if(|last| *last == "," && !could_be_tuple_of_one);
    kept.push(close);
}

/// That of an empty statement, of a loop, or of a jump at the end of its block.
fn is_optional_semicolon(tokens: &[Token<'_>], at: usize) -> bool {
    let statement = || tokens[..at].iter().rev().take_while(|token| token.text != ";");
    let has = |words: [&str; 3]| statement().any(|token| words.contains(&token.text));
    statement().next().is_none_or(|last| last.opens_with('{') && has(["for", "while", "loop"]))
        || (tokens[at..].iter().all(|token| token.text == ";")
            && has(["return", "break", "continue"]))
}

#[cfg(test)]
mod tests {
    use super::same_code;

    #[test]
    fn only_what_means_nothing_may_differ() {
        for (old, new) in [
            ("f(a, S { b, }, [c,],)", "f(a,S{b},[c])"),
            ("|x| { g(x) }", "|x| g(x)"),
            ("match x { A => { 1 } B => return, }", "match x { A => 1, B => { return; } }"),
            ("a ∪ b /* c\n  d */", "a | b /* c\n d */"),
        ] {
            assert!(same_code(old, new), "{old}");
        }
        for (old, new) in [
            ("f((a,))", "f((a))"),
            ("f(a, b)", "f(a b)"),
            ("f(a, b)", "f(a, b,,)"),
            ("|x| { g(x); }", "|x| { g(x) }"),
            ("|x| { a; b }", "|x| a; b"),
            ("a -> b; c", "a -> b c"),
            ("\"a\n b\"", "\"a\n  b\""),
            ("a // b\n", "a"),
            ("a // b\n c", "a // b c"),
            ("a b", "ab"),
        ] {
            assert!(!same_code(old, new), "{old}");
        }
    }
}
