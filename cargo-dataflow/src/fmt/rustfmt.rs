//! Runs rustfmt, on many items at a time: starting it costs more than a hundred closures do.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, thread};

use super::style::{self, Style};

/// Turns off the options by which rustfmt rewrites code, rather than lays it out.
const LAYOUT_ONLY: &str = "newline_style=Unix,match_arm_leading_pipes=Preserve,merge_derives=false,\
    remove_nested_parens=false,reorder_imports=false,reorder_modules=false,\
    use_field_init_shorthand=false,use_try_shorthand=false";

const SEPARATOR: &str = "\nuse next_item;\n";

pub struct Rustfmt {
    pub style: Style,
    /// Whether the project says `disable_all_formatting`.
    pub is_disabled: bool,
    folder: PathBuf,
    edition: String,
    /// `None` for an item that rustfmt refuses.
    formatted: HashMap<String, Option<String>>,
    queued: BTreeSet<String>,
    misses: usize,
}

impl Rustfmt {
    /// With the settings that hold in `folder`.
    pub fn new(folder: &Path) -> Result<Self, String> {
        // It asks for a file, of which only the folder matters.
        let printed = succeeded(run(folder, &["--print-config", "current", "./-"], "")?)?;
        let setting = |name: &str| {
            let value =
                printed.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(" = "));
            value.unwrap_or_default().trim_matches('"')
        };
        let number = |name: &str| match setting(name).parse() {
            Ok(0) | Err(_) => Err(format!("rustfmt's `{name}` must be a positive number")),
            Ok(number) => Ok(number),
        };
        // Outside a package, rustfmt's default of 2015 could not read an `async` closure.
        let edition =
            style::edition(folder)?.unwrap_or_else(|| setting("edition").replace("2015", "2024"));
        Ok(Self {
            style: Style {
                max_width: number("max_width")?,
                tab: number("tab_spaces")?,
                hard_tabs: setting("hard_tabs") == "true",
            },
            is_disabled: setting("disable_all_formatting") == "true",
            folder: folder.to_owned(),
            edition,
            formatted: HashMap::new(),
            queued: BTreeSet::new(),
            misses: 0,
        })
    }

    /// `item` as rustfmt writes it. One that it has not seen is queued, and counts as a miss.
    pub fn item(&mut self, item: &str) -> Option<&str> {
        let formatted = self.formatted.get(item);
        if formatted.is_none() {
            self.misses += 1;
            self.queued.insert(item.to_owned());
        }
        formatted?.as_deref()
    }

    /// Work during which this grew must be done again after [`Self::run_queue`].
    pub fn misses(&self) -> usize {
        self.misses
    }

    pub fn run_queue(&mut self) -> Result<(), String> {
        let items = Vec::from_iter(std::mem::take(&mut self.queued));
        if items.is_empty() { Ok(()) } else { self.run_batch(&items) }
    }

    fn run_batch(&mut self, items: &[String]) -> Result<(), String> {
        let arguments = ["--edition", &self.edition, "--config", LAYOUT_ONLY];
        // It also fails over a line that it leaves too long, so its output counts and not its status.
        let output = run(&self.folder, &arguments, &(items.join(SEPARATOR) + SEPARATOR))?;
        let text = String::from_utf8_lossy(&output.stdout);
        let results: Vec<&str> = text.split_terminator(SEPARATOR).map(str::trim).collect();
        if results.len() == items.len() {
            for (item, result) in items.iter().zip(results) {
                self.formatted.insert(item.clone(), Some(result.to_owned()));
            }
        } else if let [item] = items {
            if !output.status.success() {
                // Tells an item that it cannot read from a rustfmt that can read nothing.
                succeeded(run(&self.folder, &arguments, SEPARATOR)?)?;
            }
            self.formatted.insert(item.clone(), None);
        } else {
            let (first, second) = items.split_at(items.len() / 2);
            self.run_batch(first)?;
            self.run_batch(second)?;
        }
        Ok(())
    }

    /// A whole file, as `cargo fmt` writes it.
    pub fn file(&self, text: &str) -> Result<String, String> {
        let arguments = ["--edition", &self.edition, "--config", "newline_style=Unix"];
        let formatted = succeeded(run(&self.folder, &arguments, text)?)?;
        // It may print nothing for a file that it skips.
        Ok(if formatted.is_empty() { text.to_owned() } else { formatted })
    }
}

/// From `folder`, rustup finds the project's toolchain and rustfmt its `rustfmt.toml`.
fn run(folder: &Path, arguments: &[&str], input: &str) -> Result<Output, String> {
    let failed =
        |error| format!("cannot run rustfmt: {error}; `rustup component add rustfmt` installs it");
    let mut child = Command::new(env::var_os("RUSTFMT").unwrap_or("rustfmt".into()))
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(failed)?;
    let mut stdin = child.stdin.take().expect("it is piped");
    thread::scope(|scope| {
        // If rustfmt stops reading, its own output says why.
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().map_err(failed)
    })
}

fn succeeded(output: Output) -> Result<String, String> {
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() {
        Ok(text(&output.stdout))
    } else {
        Err(format!("rustfmt failed: {}", text(&output.stderr).trim_end()))
    }
}
