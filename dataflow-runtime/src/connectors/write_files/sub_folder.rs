//! Makes a path within the folder of any text.

/// Most file systems allow 255 bytes in a name, and S3 1,024 in a whole key.
const LONGEST_NAME: usize = 200;
const LONGEST_PATH: usize = 600;

/// The sub-folder for `text`: empty, or names that each end in a slash.
///
/// No text is refused, or one record could stop a job for good. What cannot stand in a name is
/// percent-encoded, and so is a leading dot, which rules out `..` and hidden folders.
pub(super) fn sub_folder(text: &str) -> String {
    let mut path = String::new();
    for name in text.split('/').filter(|name| !name.is_empty()) {
        let mut escaped = String::new();
        for (at, letter) in name.char_indices() {
            let is_special = letter.is_ascii_control()
                || letter == '\\'
                || letter == '.' && at == 0
                || cfg!(windows) && ":*?\"<>|".contains(letter);
            match is_special {
                true => escaped += &format!("%{:02X}", letter as u8),
                false => escaped.push(letter),
            }
        }
        path += &shortened(escaped, LONGEST_NAME);
        path.push('/');
    }
    if path.len() > LONGEST_PATH { shortened(path, LONGEST_PATH) + "/" } else { path }
}

/// A checksum keeps long texts apart that start alike.
fn shortened(text: String, limit: usize) -> String {
    if text.len() <= limit {
        return text;
    }
    format!("{}~{:08x}", &text[..text.floor_char_boundary(limit)], crc32fast::hash(text.as_bytes()))
}
