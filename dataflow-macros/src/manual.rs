//! Fits a page of `docs/` for rustdoc. Its links are written for a git host, and name files.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

pub(crate) fn page(module: &str) -> io::Result<String> {
    let folder = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("docs");
    let text = fs::read_to_string(folder.join(module.replace('_', "-") + ".md"))?;
    let (mut page, mut is_code) = (String::new(), false);
    for line in text.split_inclusive('\n') {
        is_code ^= line.trim_start().starts_with("```");
        let mut rest = line;
        while !is_code
            && let Some((before, after)) = rest.split_once("](")
            && let Some((target, after)) = after.split_once(')')
        {
            page += before;
            match retarget(target, &folder)? {
                Some(target) => page += &format!("]({target})"),
                None => page.rfind('[').into_iter().for_each(|start| _ = page.remove(start)),
            }
            rest = after;
        }
        page += rest;
    }
    Ok(page)
}

/// Where a link leads in rustdoc. One to the rest of the repository leads nowhere, and becomes text.
fn retarget(target: &str, folder: &Path) -> io::Result<Option<String>> {
    let (file, fragment) = target.split_at(target.find('#').unwrap_or(target.len()));
    // rustdoc copies no files, so an image goes in its URL.
    let embed = |media_type| -> io::Result<String> {
        let bytes = fs::read(folder.join(file))?.into_iter().map(|byte| format!("%{byte:02x}"));
        Ok(format!("data:{media_type},{}", String::from_iter(bytes)))
    };
    Ok(Some(match file.rsplit_once('.') {
        _ if file.contains("://") => target.to_owned(),
        _ if file.starts_with("../") => return Ok(None),
        Some((name, "md")) => format!("crate::manual::{}{fragment}", name.replace('-', "_")),
        Some((_, "png")) => embed("image/png")?,
        Some((_, "svg")) => embed("image/svg+xml")?,
        _ => target.to_owned(),
    }))
}
