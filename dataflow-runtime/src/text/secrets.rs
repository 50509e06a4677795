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
    mask_named_strings(&mask_passwords(&mask_credentials(&mask_kafka_config(text))))
}

/// `"host=db password=***"`. The rest of that string goes too, since a password may hold anything.
fn mask_passwords(mut text: &str) -> String {
    const NAME: &str = "password";
    let mut masked = String::new();
    while let Some((before, rest)) = text.split_once(NAME) {
        masked.extend([before, NAME]);
        text = rest;
        let is_in_string = masked.matches('"').count() % 2 == 1;
        if let Some(value) = rest.trim_start().strip_prefix('=').filter(|_| is_in_string) {
            masked.extend(["=", MASK]);
            text = &value[string_length(value.as_bytes())..];
        }
    }
    masked + text
}

/// A path or an address without its credentials and its query.
pub(crate) fn public_address(address: &str) -> String {
    let (scheme, rest) = address.split_at(address.find("://").map_or(0, |at| at + 3));
    let starts_query = |&(at, _): &(usize, &str)| {
        rest[at + 1..].starts_with(|next: char| next.is_alphanumeric() || "_%$&=".contains(next))
    };
    let query = rest.match_indices('?').find(starts_query).map_or(rest.len(), |(at, _)| at);
    // In a path, an `@` is only a letter.
    let is_login = |at: &usize| {
        !scheme.is_empty() || rest[..*at].split('/').next().is_some_and(|first| first.contains(':'))
    };
    match rest.rfind('@').filter(is_login) {
        None => format!("{scheme}{}", &rest[..query]),
        Some(at) if at < query => format!("{scheme}{MASK}{}", &rest[at..query]),
        // The `?` may be in a password, or the `@` in a query.
        Some(_) => format!("{scheme}{MASK}"),
    }
}

/// A message with each of its words treated as a [`public_address`].
pub(crate) fn public_message(message: &str) -> String {
    Vec::from_iter(message.split(' ').map(public_address)).join(" ")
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
        // A password may hold a slash.
        let authority = piece.split(['"', ' ', '\n']).next().unwrap_or_default();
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
        let (string, rest) = rest.split_at(string_length(rest.as_bytes()));
        masked += if names_secret(&masked) { MASK } else { string };
        text = rest.strip_prefix('"').inspect(|_| masked.push('"')).unwrap_or(rest);
    }
    masked + text
}

/// Where the string literal ends that `text` is the rest of.
pub(crate) fn string_length(text: &[u8]) -> usize {
    let mut escaped = false;
    let end = text.iter().position(|&byte| {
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
