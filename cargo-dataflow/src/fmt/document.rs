//! Formats all the jobs of one text, in passes, until a pass changes nothing.
//!
//! A job's layout depends on where it starts, and rustfmt decides that by the job's layout. The
//! text on which a pass changes nothing is one that both tools accept.

use std::ops::Range;

use super::job::{Job, Spelling};
use super::restore::restore;
use super::rustfmt::Rustfmt;
use super::verify::same_code;
use crate::{find, tokens};

/// Two passes are the rule. Each job or block inside a closure may add one.
const MAX_PASSES: usize = 12;

pub struct Document {
    pub text: String,
    jobs: Vec<Job>,
    /// Which jobs to format. Formatting keeps their number and their order.
    wanted: Vec<bool>,
    /// Each job's body before the first pass, to verify the result against.
    originals: Vec<String>,
    passes: usize,
}

pub enum Progress {
    Done,
    /// It goes on once rustfmt has run its queue.
    Waiting,
}

impl Document {
    pub fn of_file(text: String, wanted: Vec<bool>) -> Result<Self, String> {
        let jobs = jobs_in(&text, wanted.len())?;
        Ok(Self::new(text, jobs, wanted))
    }

    pub fn of_body(text: &str) -> Self {
        Self::new(text.to_owned(), vec![Job::bare(text)], vec![true])
    }

    fn new(text: String, jobs: Vec<Job>, wanted: Vec<bool>) -> Self {
        let originals = jobs.iter().map(|job| job.body.clone()).collect();
        Self { text, jobs, wanted, originals, passes: 0 }
    }

    pub fn advance(&mut self, rustfmt: &mut Rustfmt) -> Result<Progress, String> {
        while self.passes < MAX_PASSES {
            let Some(text) = self.pass(rustfmt)? else { return Ok(Progress::Waiting) };
            if text == self.text {
                let mut bodies = self.originals.iter().zip(&self.jobs);
                let is_intact = bodies.all(|(old, job)| same_code(old, &job.body));
                return if is_intact { Ok(Progress::Done) } else { Err(CHANGES_CODE.to_owned()) };
            }
            self.jobs = if self.is_bare() {
                vec![Job::bare(&text)]
            } else {
                jobs_in(&text, self.jobs.len())?
            };
            self.text = text;
            self.passes += 1;
        }
        Err("rustfmt changes a job anew each time; mark that job `#[rustfmt::skip]`".to_owned())
    }

    fn is_bare(&self) -> bool {
        self.jobs.first().is_some_and(|job| job.spelling == Spelling::Bare)
    }

    /// The text after one more pass, unless rustfmt must run first.
    fn pass(&self, rustfmt: &mut Rustfmt) -> Result<Option<String>, String> {
        let misses = rustfmt.misses();
        let deepest = self.jobs.iter().map(|job| job.depth).max().unwrap_or(0);
        let mut text = self.format_jobs(&self.text, &self.jobs, deepest, rustfmt);
        for depth in (0..deepest).rev() {
            if rustfmt.misses() == misses {
                text = self.format_jobs(&text, &jobs_in(&text, self.jobs.len())?, depth, rustfmt);
            }
        }
        if rustfmt.misses() == misses && text != self.text && !self.is_bare() {
            text = format_surroundings(&self.text, &text, rustfmt);
        }
        Ok((rustfmt.misses() == misses).then_some(text))
    }

    fn format_jobs(&self, text: &str, jobs: &[Job], depth: usize, rustfmt: &mut Rustfmt) -> String {
        let (mut result, mut copied) = (String::new(), 0);
        for (job, &is_wanted) in jobs.iter().zip(&self.wanted) {
            if is_wanted && job.depth == depth {
                result += &text[copied..job.range.start];
                let formatted = job.format(text, &result, rustfmt);
                result += formatted.as_deref().unwrap_or(&text[job.range.clone()]);
                copied = job.range.end;
            }
        }
        result + &text[copied..]
    }
}

const CHANGES_CODE: &str =
    "formatting would change its tokens, which is a bug in `cargo dataflow fmt`";

fn jobs_in(text: &str, count: usize) -> Result<Vec<Job>, String> {
    let calls = find::calls(text).ok().filter(|(_, calls)| calls.len() == count);
    Ok(Job::list(&calls.ok_or(CHANGES_CODE)?.1, text))
}

/// Where rustfmt accepted an item before its jobs changed, this keeps it so: it moves a `.run()`
/// to the line after a job that has grown, for example. Other items are not ours to touch.
fn format_surroundings(old: &str, new: &str, rustfmt: &mut Rustfmt) -> String {
    let style = rustfmt.style;
    let edits = items(old).into_iter().zip(items(new)).filter_map(|(before, after)| {
        let (old, new) = (&old[before], &new[after.clone()]);
        // A job that is left as it is may hold a `∪`, which rustfmt cannot read.
        if old == new || syn::parse_str::<syn::Item>(old).is_err() {
            return None;
        }
        let was_formatted = rustfmt.item(old) == Some(old);
        let formatted = rustfmt.item(new)?;
        // Outside a job the commas and braces are rustfmt's to set, but nothing else may be lost.
        (was_formatted && restore(new, formatted, style).is_some())
            .then(|| (after, formatted.to_owned()))
    });
    tokens::splice(new, edits)
}

/// The outermost items of a file.
fn items(text: &str) -> Vec<Range<usize>> {
    let text = tokens::without_shebang(text);
    let tokens = tokens::tree(&text).unwrap_or_default();
    let mut rest = &tokens[..];
    while let [hash, bang, _, after @ ..] = rest
        && (hash.text, bang.text) == ("#", "!")
    {
        rest = after;
    }
    let items = rest.chunk_by(|last, next| {
        let starts_item =
            next.text == "#" || (next.is_name() && !matches!(next.text, "else" | "as"));
        !(last.text == ";" || (last.opens_with('{') && starts_item))
    });
    items.map(|item| item[0].start..item[item.len() - 1].end()).collect()
}
