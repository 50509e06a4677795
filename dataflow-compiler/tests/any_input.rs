//! Whatever it is given, the compiler reports mistakes or expands to Rust. It never panics.

use std::panic::{AssertUnwindSafe, catch_unwind};

use dataflow_compiler::{Context, compile, sketch};
use fastrand::Rng;
use proc_macro2::{Delimiter, Group, Literal, TokenStream, TokenTree};
use quote::ToTokens;

const JOBS: &[&str] = &[
    r#"socket("h", 1, retries = 2, invalid = replace) | stdin | file(a + b) -> print("label")"#,
    "let a: &str = stdin; let r#b = a | (a -> words); connect(r#b, elements::<u8>(1, 2)) -> collect",
    "union(for (h, p) in all { socket(h, p) -> map(move |l| (p, l)) }, iter(x)) -> take(3) -> send(tx)",
    "stdin -> fields::<(i64, &str)>(b',', errors = bad) -> try_map(f, errors = bad) -> print; bad -> eprint",
    "let w = stdin -> timestamps(|r| r.0, lag = 1.5s, idle = 1h, all_idle = advance) -> key_by(|r| &r.1)
         -> window(sliding(1min, 10s), late = late);
     w -> sum(|r| r.2) -> print; w -> fold(0, |a, r: u8| a + r) -> collect; late -> print",
    "let a = stream(s) -> arrival_time -> key_by(k); interval_join(a, a, -2s..=5s, late = drop) -> print;
     window_join(a, a, tumbling(1d, offset = 1h)) | latest_join(a, a) -> for_each(|r| n += 1)",
    "channel(rx) -> arrival_time -> process(0, |s, r, c| {}, on_timer = |s, c| {})
         -> window(count(3, every = 1)) -> reduce(|a, b| a) -> window(session(1s)) -> count -> write(p)",
];

const WORDS: &str = "let mut for in move drop _ self r#let 'a all union window print stdin late errors \
                     | || -> => = ; , . .. ..= : :: ::< < > # ! ? @ $ & - () [] {} #![parallel] \
                     0 -1 0s 1e400s 0x1d 99999999999999999999999999999999999999999d \"{\" '}' b'\\n' 名";

const SYMBOLS: &str = "∪∪∩→\"\"''\\/*#r()[]{}\n\r\t\0 é🦀\u{FEFF}\u{200E}|;";

fn tokens(text: &str) -> Vec<TokenTree> {
    text.parse::<TokenStream>().unwrap().into_iter().collect()
}

/// Makes one change, at any depth.
fn mutate(trees: &mut Vec<TokenTree>, pool: &[Vec<TokenTree>], random: &mut Rng) {
    let start = random.usize(..=trees.len());
    let end = trees.len().min(start + random.usize(..3));
    if let Some(TokenTree::Group(group)) = trees.get_mut(start).filter(|_| random.u8(..4) > 0) {
        let mut inner = group.stream().into_iter().collect();
        mutate(&mut inner, pool, random);
        *group = Group::new(group.delimiter(), inner.into_iter().collect());
        return;
    }
    let part = &trees[start..end];
    let replacement = match random.u8(..8) {
        0 => Vec::new(),
        1 => [part, part].concat(),
        2 => {
            let delimiter = random.choice([Delimiter::Parenthesis, Delimiter::None]).unwrap();
            vec![Group::new(delimiter, part.iter().cloned().collect()).into()]
        }
        _ => random.choice(pool).unwrap().clone(),
    };
    trees.splice(start..end, replacement);
}

/// Returns whether `body` is a job.
fn check(body: TokenStream, inside_rustc: bool) -> bool {
    let context = Context { inside_rustc, ..Context::default() };
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        sketch(body.clone(), &context);
        match compile(body.clone(), &context) {
            Ok(job) => (true, job.expand(&context)),
            Err(failure) => (false, failure.into_compile_errors()),
        }
    }));
    let (is_job, expansion) = outcome.unwrap_or_else(|_| panic!("panicked on: {body}"));
    // rustc is handed a closure that does not parse, to report it in its own words.
    if let Err(error) = syn::parse2::<syn::Expr>(expansion) {
        let is_left_to_rustc = inside_rustc && is_job && !check(body.clone(), false);
        assert!(is_left_to_rustc, "{error}, in the expansion of: {body}");
    }
    is_job
}

fn quoted(text: &str) -> TokenStream {
    Literal::string(text).into_token_stream()
}

/// `ROUNDS=100000` searches for longer.
fn rounds() -> u64 {
    std::env::var("ROUNDS").map_or(400, |rounds| rounds.parse().unwrap())
}

#[test]
fn the_samples_are_jobs_in_both_spellings() {
    for job in JOBS {
        assert!(check(job.parse().unwrap(), false) && check(quoted(job), true), "{job}");
    }
}

#[test]
fn any_tokens() {
    let samples: Vec<_> = JOBS.iter().map(|job| tokens(job)).collect();
    let mut pool: Vec<_> = WORDS.split_whitespace().map(tokens).collect();
    for length in [1, 2, 4] {
        pool.extend(samples.iter().flat_map(|job| job.chunks(length)).map(<[_]>::to_vec));
    }
    let mut jobs = 0;
    for seed in 0..rounds() {
        let mut random = Rng::with_seed(seed);
        let (mut trees, changes) = match seed % 5 {
            0 => (Vec::new(), 20),
            _ => (random.choice(&samples).unwrap().clone(), random.usize(1..3)),
        };
        (0..changes).for_each(|_| mutate(&mut trees, &pool, &mut random));
        jobs += u64::from(check(trees.into_iter().collect(), random.bool()));
    }
    assert!(jobs > rounds() / 50, "only {jobs} mutants got as far as the expansion");
}

#[test]
fn any_quoted_text() {
    let symbols: Vec<char> = SYMBOLS.chars().collect();
    for seed in 0..rounds() {
        let mut random = Rng::with_seed(seed);
        let (start, changes) =
            if seed % 3 == 0 { ("", 12) } else { (*random.choice(JOBS).unwrap(), 2) };
        let mut text: Vec<char> = start.chars().collect();
        for _ in 0..random.usize(1..=changes) {
            let at = random.usize(..=text.len());
            text.splice(
                at..text.len().min(at + random.usize(..2)),
                random.choice(&symbols).copied(),
            );
        }
        check(quoted(&String::from_iter(text)), random.bool());
    }
}

#[test]
fn brackets_nest_sixty_four_deep() {
    let nested = |depth| format!("{}stdin{} -> print", "(".repeat(depth), ")".repeat(depth));
    assert!(check(quoted(&nested(64)), true));
    for depth in [65, 1000] {
        let failure = compile(quoted(&nested(depth)), &Context::default()).err().unwrap();
        assert_eq!(failure.diagnostics.len(), 1);
        assert!(failure.diagnostics[0].message.contains("more than 64 deep"));
    }
}

#[test]
fn an_endless_expression_is_refused_but_long_lists_and_macros_are_not() {
    for (start, part, end) in
        [("map(", "!", "x)"), ("map(", "|x| ", "x)"), ("parse::<", "&", "u8>")]
    {
        let job = format!("stdin -> {start}{}{end} -> print", part.repeat(20_000));
        let failure = compile(quoted(&job), &Context::default()).err().unwrap();
        assert_eq!(failure.diagnostics.len(), 1);
        assert!(failure.diagnostics[0].message.contains("more than 512 tokens"));
    }
    let (list, markup) = ("-1, ".repeat(2000), "<p> ".repeat(2000));
    assert!(check(quoted(&format!("elements({list}) -> map(|_| html!({markup})) -> print")), true));
}

/// What rust-analyzer needs to complete a word: with a marker put in it, or in its place, the
/// sketch is the same up to that word.
#[test]
fn a_sketch_keeps_the_cursor_at_its_offset() {
    const MARKER: &str = "Marker";
    let text = |body: &str| {
        let code = sketch(body.parse().unwrap(), &Context::default()).to_string();
        code.split_whitespace().collect::<String>()
    };
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut cursors = 0;
    for job in JOBS {
        for word in
            job.split(|c| !is_in_word(c)).filter(|word| word.starts_with(char::is_alphabetic))
        {
            let (before, rest) = job.split_at(word.as_ptr().addr() - job.as_ptr().addr());
            let after = &rest[word.len()..];
            let is_new_name = before.ends_with("let ") || before.ends_with("r#");
            let is_syntax = ["let", "for", "in"].contains(&word) || after.starts_with(['#', '\'']);
            if is_new_name || is_syntax {
                continue;
            }
            // Without its name, `name = value` is no option, and `name(…)` is a pipeline in brackets.
            let shortest = usize::from(after.starts_with(" =") || after.starts_with('('));
            for typed in (shortest..=word.len()).map(|length| &word[..length]) {
                let marked = text(&format!("{before}{typed}{MARKER}{after}"));
                let (prefix, _) = marked.split_once(MARKER).expect(before);
                let plain = text(&format!("{before}{typed}{after}"));
                assert!(plain.starts_with(prefix), "at the end of: {before}{typed}");
                cursors += 1;
            }
        }
    }
    assert!(cursors > 500, "{cursors}");
}
