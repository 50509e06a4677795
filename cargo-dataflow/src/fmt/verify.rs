//! Checks that formatting has kept a text's tokens and comments.

use proc_macro2::{TokenStream, TokenTree};

use crate::tokens;

/// Whether two texts have the same comments, and give a macro the same token trees.
pub fn same_code(old: &str, new: &str) -> bool {
    let lex = |text| tokens::without_unions(text).parse::<TokenStream>().ok();
    old == new
        || (comments(old).eq(comments(new))
            && lex(old).zip(lex(new)).is_some_and(|(old, new)| same_trees(old, new)))
}

fn comments(text: &str) -> impl Iterator<Item = char> {
    let comments = tokens::lexemes(text).filter(|(_, lexeme)| tokens::is_comment(lexeme));
    comments.flat_map(|(_, comment)| comment.chars()).filter(|c| !c.is_whitespace())
}

fn same_trees(old: TokenStream, new: TokenStream) -> bool {
    let mut new = new.into_iter();
    let all_match = old.into_iter().all(|old| match (old, new.next()) {
        (TokenTree::Group(old), Some(TokenTree::Group(new))) => {
            old.delimiter() == new.delimiter() && same_trees(old.stream(), new.stream())
        }
        (old, new) => new.is_some_and(|new| old.to_string() == new.to_string()),
    });
    all_match && new.next().is_none()
}

#[cfg(test)]
mod tests {
    use super::same_code;

    #[test]
    fn only_white_space_may_differ() {
        assert!(same_code("f(a, S { b, }, |x| -x)", "f(a,S{b,},|x|-x)"));
        assert!(same_code("a ∪ b /* c\n  d */", "a | b /* c\n d */"));
        for (old, new) in [
            ("f(a, b)", "f(a, b,)"),
            ("|x| { g(x) }", "|x| g(x)"),
            ("{ return }", "{ return; }"),
            ("vec!(1)", "vec![1]"),
            ("x.0.1", "x.0 .1"),
            ("\"a\n b\"", "\"a\n  b\""),
            ("/** a\n b */", "/** a\n  b */"),
            ("a // b\n", "a"),
            ("a // b\n c", "a // b c"),
            ("a b", "ab"),
        ] {
            assert!(!same_code(old, new) && !same_code(new, old), "{old}");
        }
    }
}
