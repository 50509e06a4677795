//! Makes an `insert` of one row into one of several, which the server runs much faster.

/// How many rows such a statement takes.
pub(crate) const GROUP: usize = 128;

/// `statement` with [`GROUP`] copies of its row, each with its own `width` parameters.
///
/// `None` unless it is plainly `insert … values (…)`, perhaps with `on conflict …`. A subquery rules
/// it out, since it would not see the rows before its own. So does all that could hide a bracket.
pub(crate) fn grouped(statement: &str, width: usize) -> Option<String> {
    let lower = statement.to_ascii_lowercase();
    let words = || lower.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let has_subquery = words().any(|word| matches!(word, "select" | "table" | "with"));
    let (head, rest) = lower.split_once("values")?;
    if has_subquery || !head.trim_start().starts_with("insert") || head.contains('$') {
        return None;
    }
    let (start, mut depth) = (lower.len() - rest.trim_start().strip_prefix('(')?.len() - 1, 0);
    let length = lower[start..].find(|letter| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0
    })?;
    let (row, tail) = statement[start..].split_at(length + 1);
    let is_plain =
        matches!(lower[start + row.len()..].split_whitespace().next(), None | Some(";" | "on"))
            && !tail.contains('$')
            && !row.contains(['\'', '"'])
            && !["--", "/*", "values"].iter().any(|it| rest.contains(it) || head.contains(it));
    if !is_plain {
        return None;
    }
    let rows: Option<Vec<_>> = (0..GROUP).map(|index| renumbered(row, index * width)).collect();
    Some(format!("{}{}{tail}", &statement[..start], rows?.join(", ")))
}

fn renumbered(row: &str, shift: usize) -> Option<String> {
    let mut pieces = row.split('$');
    let mut text = pieces.next()?.to_owned();
    for piece in pieces {
        // After a letter, the sign is part of a name.
        if text.ends_with(|last: char| last.is_alphanumeric() || last == '_') {
            return None;
        }
        let (number, rest) = piece.split_at(piece.find(|it: char| !it.is_ascii_digit())?);
        text += &format!("${}{rest}", number.parse::<usize>().ok()? + shift);
    }
    Some(text)
}
