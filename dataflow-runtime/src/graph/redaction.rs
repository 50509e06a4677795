//! A step's text as pages and metrics show it. Any string in Rust code may be a secret, so only
//! those stay that a step takes directly, such as a path.

use crate::text::secrets::{MASK, public_address};

pub(super) fn redact(mut text: &str, keeps_arguments: bool) -> String {
    let mut shown = String::new();
    // Whether nothing but strings has come since the step's opening bracket. `None` before that.
    let mut is_direct = None;
    while let Some(first) = text.chars().next() {
        let (length, contents) = literal_at(text).unwrap_or((first.len_utf8(), None));
        let token;
        (token, text) = text.split_at(length);
        let is_argument = is_direct == Some(true) && text.trim_start().starts_with([',', ')']);
        match contents {
            Some(contents) if is_argument => shown.extend(["\"", &public_address(contents), "\""]),
            Some(_) => shown.extend(["\"", MASK, "\""]),
            None if token.starts_with("//") || token.starts_with("/*") => {}
            None => shown += token,
        }
        is_direct = match (is_direct, first) {
            (None, '(') => Some(keeps_arguments),
            (Some(true), _) => Some(contents.is_some() || first == ',' || first.is_whitespace()),
            _ => is_direct,
        };
    }
    shown
}

/// The length of the string, character or doc comment that starts `text`, and a string's contents.
fn literal_at(text: &str) -> Option<(usize, Option<&str>)> {
    let find = |end: &str, from: usize| text[from..].find(end).map_or(text.len(), |at| from + at);
    let (start, end, closing) = match text.as_bytes() {
        [b'/', b'/', ..] => return Some((find("\n", 0), None)),
        [b'/', b'*', ..] => return Some((text.len().min(find("*/", 2) + 2), None)),
        [b'\'', b'"', b'\'', ..] => return Some((3, None)),
        [b'\'', b'\\', b'"' | b'\\' | b'\'', b'\'', ..] => return Some((4, None)),
        [b'"', rest @ ..] => (1, 1 + crate::text::secrets::string_length(rest), 1),
        [b'r', rest @ ..] => {
            let hashes = rest.iter().take_while(|&&byte| byte == b'#').count();
            rest.get(hashes).filter(|&&byte| byte == b'"')?;
            (hashes + 2, find(&format!("\"{}", "#".repeat(hashes)), hashes + 2), hashes + 1)
        }
        _ => return None,
    };
    Some((text.len().min(end + closing), Some(&text[start..end])))
}
