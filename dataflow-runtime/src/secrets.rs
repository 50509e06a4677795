//! Hides the credentials that source text and addresses may hold.

pub(crate) const MASK: &str = "***";
/// How the names of secrets end.
const NAMES: [&str; 10] = [
    "password",
    "passphrase",
    "secret",
    "token",
    "api_key",
    "apikey",
    "secret_key",
    "key.pem",
    "jaas.config",
    "oauthbearer.config",
];

/// `text` without the credentials of URLs, the strings that follow the name of a secret, or the
/// settings of a Kafka client.
pub(crate) fn mask(text: &str) -> String {
    mask_named_strings(&mask_credentials(&mask_kafka_config(text)))
}

/// Cuts a Kafka step off at `config =`, since any expression after that may spell a secret.
fn mask_kafka_config(text: &str) -> String {
    const OPTION: &str = "config";
    let step = text.find("kafka").unwrap_or(text.len());
    let mut options = text[step..].match_indices(OPTION).map(|(at, _)| step + at + OPTION.len());
    let is_assigned = |&end: &usize| {
        text[end..].trim_start().strip_prefix('=').is_some_and(|value| !value.starts_with('='))
    };
    options
        .find(is_assigned)
        .map_or_else(|| text.to_owned(), |end| format!("{} = {MASK})", &text[..end]))
}

/// `https://***@host` for `https://user:password@host`.
fn mask_credentials(text: &str) -> String {
    let mut pieces = text.split("://");
    let mut masked = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        masked += "://";
        let authority = piece.split(['/', '"', ' ', '\n']).next().unwrap_or_default();
        match authority.rfind('@') {
            Some(at) => masked.extend([MASK, &piece[at..]]),
            None => masked += piece,
        }
    }
    masked
}

/// `token = "***"` for `token = "abc"`, and likewise `("sasl.password", "abc")`.
fn mask_named_strings(mut text: &str) -> String {
    let mut masked = String::new();
    while let Some(quote) = text.find('"') {
        let (code, rest) = text.split_at(quote + 1);
        masked += code;
        if code.ends_with("'\"") && rest.starts_with('\'') {
            text = rest;
            continue;
        }
        let (string, rest) = rest.split_at(string_length(rest));
        masked += if names_secret(&masked) { MASK } else { string };
        text = rest.strip_prefix('"').inspect(|_| masked.push('"')).unwrap_or(rest);
    }
    masked + text
}

/// Where the string literal ends that `text` is the rest of.
fn string_length(text: &str) -> usize {
    let mut escaped = false;
    let end = text.bytes().position(|byte| {
        let ends = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        ends
    });
    end.unwrap_or(text.len())
}

/// Whether `code` ends with the name of a secret.
pub(crate) fn names_secret(code: &str) -> bool {
    let code =
        code.trim_end_matches(|c: char| c.is_whitespace() || "\"=:,(".contains(c)).as_bytes();
    let ending = |length: usize| &code[code.len().saturating_sub(length)..];
    NAMES.iter().any(|name| ending(name.len()).eq_ignore_ascii_case(name.as_bytes()))
}
