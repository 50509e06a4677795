//! What holds of `fmt` for any job, however it is spaced and commented.

use fastrand::Rng;
use proc_macro2::{TokenStream, TokenTree};

use crate::Project;

/// In all of these, a space is where any white space or comment may stand.
const SOURCES: &[&str] = &[
    "a",
    "stdin",
    "a_stream_with_quite_a_long_name",
    "socket ( \"127.0.0.1\" , 8888 )",
    "logs :: events ( 3 )",
    "csv :: < Order < '_ > > ( path , errors = drop )",
    "elements ( \"∪//\" , '∪' , b'\"' , br\"\\\" , ( 1 , ) , \"é日本\" )",
    "elements ( \"one\n\t\ttwo\t\n\n\t\tthree\" )",
];
const STEPS: &[&str] = &[
    "count",
    "r#try",
    "print ( )",
    "window ( sliding ( 10s , 1.5s ) , late = drop )",
    "within ( - 2s ..= 5s , memory = 512MiB , )",
    "fields :: < ( i64 , & str , fn ( ) -> u8 ) > ( b',' )",
    "map ( | x | { x + 1 } )",
    "map ( | x | { { vec! ( x . 0.1 , x . 0 . 1 , [ 1 , 2 , ] , S { x , } ) } } )",
    "map ( | x | { match x { A => { return } , B => if x { f ( ) ; } , C => { for a in x { f ( a ) ; } ; ; } } } )",
    "map ( | x | { a_function_with_a_long_name ( an_argument_with_a_long_name , | y , | y ) } , )",
    "for_each ( move | x | if x { save ( x ) } )",
    "filter ( | order | order . customer_name . trim ( ) . to_lowercase ( ) . starts_with ( prefix ) && order . cents > 1_000 )",
    "map ( | ( key , window , total ) | Row { key , start : window . start , end : window . end , total , currency } )",
    "map ( | x | match x { Some ( n ) => { n } None => return 0 , } )",
    "process ( 0 , | n , x , ctx | { * n += 1 ; ctx . emit ( x ) } , on_timer = | n , ctx | ctx . emit ( format! ( \"{n}\" ) ) )",
    "inspect ( | _ | println! ( \"a_text_that_is_too_long_for_any_line,_so_that_rustfmt_gives_up_on_the_call_that_it_stands_in_{}\" , x . y ) )",
];
const HOSTS: &[&str] = &[
    "JOB.run()",
    "let job = JOB;",
    "let a_result_with_a_long_name = JOB.batch_limit(1).run().unwrap();",
    "assert_eq!(JOB.run().unwrap(), [1, 2, 3]);",
    "let make = |port| JOB;",
    "match a { true => JOB, false => other }",
    "if let Err(error) = JOB.run() { report(error); }",
    "for x in y { if x { spawn(move || drive(1, JOB)); } }",
];

fn pipeline(random: &mut Rng, depth: usize) -> String {
    let operands = (0..random.choice([1, 1, 2, 3]).unwrap()).map(|_| {
        let choice = if depth == 0 { 9 } else { random.usize(..16) };
        let mut inner = || pipeline(random, depth - 1);
        match choice {
            0 => format!("( {} )", inner()),
            1 => format!("connect ( {} , {} )", inner(), inner()),
            2 => format!("interval_join ( a , {} , - 2s ..= 5s , late = drop )", inner()),
            3 => format!("union ( for ( tag , port ) in ports . iter ( ) {{ {} }} )", inner()),
            4 => format!("if let Some ( p ) = path {{ {} }} else {{ {} }}", inner(), inner()),
            5 => format!("connect ( {} , {} , )", inner(), inner()),
            _ => random.choice(SOURCES).unwrap().to_string(),
        }
    });
    let union = operands.collect::<Vec<_>>().join(" ∪ ");
    (0..random.usize(..4)).fold(union, |all, _| all + " -> " + random.choice(STEPS).unwrap())
}

/// A body, whose comments are numbered on from `comments`.
fn body(random: &mut Rng, comments: &mut usize) -> String {
    let mut text = random.choice(["", "", "", "; ", "# ! [ parallel ( 2 ) ] "]).unwrap().to_owned();
    for _ in 0..random.choice([0, 0, 1, 2]).unwrap() {
        let binding = random.choice(["", "let a = ", "let ( a , b ) = ", "let a : Vec < u8 > = "]);
        text += &format!("{}{} ; ", binding.unwrap(), pipeline(random, 2));
    }
    text += &format!("{} -> print", pipeline(random, 2));
    let rarity = random.choice([6, 40, 1000]).unwrap();
    let mut spaced = String::new();
    for token in text.split(' ').chain([""]) {
        while random.usize(..rarity) == 0 {
            *comments += 1;
            let forms = [" // c@ ∪ \"\n", "\n// c@\n", " /* c@ */", "\n\n/* c@\n  /* ) */ */"];
            spaced += &random.choice(forms).unwrap().replace('@', &format!("#{comments}#"));
        }
        spaced += random.choice([" ", " ", " ", " ", "   ", "\n", "\n\n\t  "]).unwrap();
        spaced += token;
    }
    spaced
}

fn file(random: &mut Rng, comments: &mut usize) -> String {
    let body = body(random, comments);
    let tokens = body.replace(" ∪", " |").replace("\n∪", "\n|");
    let job = match random.usize(..6) {
        0 => format!("dataflow!(r##\"{body}\"##)"),
        1 => format!("dataflow!(\"{}\")", body.replace('\\', "\\\\").replace('"', "\\\"")),
        2 => format!("dataflow::expand!({tokens})"),
        _ => format!("dataflow! {{{tokens}}}"),
    };
    format!("fn f() {{ {} }}\n", random.choice(HOSTS).unwrap().replace("JOB", &job))
}

/// Every token and bracket of the job among `tokens`. Around it, rustfmt has its way.
fn flatten(tokens: TokenStream, is_in_job: bool, flat: &mut Vec<String>) {
    let mut before = [String::new(), String::new()];
    for token in tokens {
        let TokenTree::Group(group) = token else {
            flat.extend(is_in_job.then(|| token.to_string()));
            before = [before[1].clone(), token.to_string()];
            continue;
        };
        let is_job = before == ["dataflow", "!"] || before == ["expand", "!"];
        let inner = match syn::parse2::<syn::LitStr>(group.stream()) {
            Ok(body) if is_job => body.value().replace('∪', "|").parse().unwrap(),
            _ => group.stream(),
        };
        flat.extend(is_in_job.then(|| format!("{:?}", group.delimiter())));
        flatten(inner, is_in_job || is_job, flat);
        flat.extend(is_in_job.then(|| "end".to_owned()));
        before = Default::default();
    }
}

/// The tokens, the comments' numbers, and how many `∪` there are.
fn tokens_and_comments(text: &str) -> (Vec<String>, Vec<&str>, usize) {
    let mut flat = Vec::new();
    flatten(text.parse().unwrap(), false, &mut flat);
    assert!(flat.iter().any(|token| token == "print"));
    let comments = text.split("c#").skip(1).map(|rest| rest.split('#').next().unwrap());
    (flat, comments.collect(), text.matches('∪').count())
}

/// `FMT_SEED` and `FMT_JOBS` give other and longer runs.
#[test]
fn tokens_and_comments_stay_and_neither_formatter_has_more_to_do() {
    needs_rustfmt!();
    let setting = |name, default| std::env::var(name).map_or(default, |n| n.parse().unwrap());
    let (mut random, count) = (Rng::with_seed(setting("FMT_SEED", 15)), setting("FMT_JOBS", 5));
    let mut accepted_by_rustfmt = 0;
    for config in ["", "use_small_heuristics = 'Max'", "hard_tabs = true\nmax_width = 80"] {
        let project = Project::new(&[("rustfmt.toml", config)]);
        let path = project.0.path().join("a.rs");
        let mut comments = 0;
        let written: String = (0..count).map(|_| file(&mut random, &mut comments)).collect();
        for runs_rustfmt_first in [false, true] {
            std::fs::write(&path, &written).unwrap();
            if runs_rustfmt_first {
                // Its second run can differ from its first.
                for _ in 0..2 {
                    std::fs::write(&path, project.rustfmt("a.rs")).unwrap();
                }
            }
            let (old, old_by_rustfmt) = (project.read("a.rs"), project.rustfmt("a.rs"));
            project.run(&["fmt", "a.rs"]).assert(0, "");
            let (new, new_by_rustfmt) = (project.read("a.rs"), project.rustfmt("a.rs"));
            assert_ne!(old, new);
            let again = project.run(&["fmt", "--check", "a.rs"]);
            assert_eq!(again.status, 0, "{}{}", again.stdout, again.stderr);

            let texts = [&old, &old_by_rustfmt, &new, &new_by_rustfmt];
            let [old, old_by_rustfmt, new, new_by_rustfmt] =
                texts.map(|text| Vec::from_iter(text.split("fn f() ").skip(1)));
            for index in 0..old.len() {
                let (old, new) = (old[index], new[index]);
                assert_eq!(tokens_and_comments(old), tokens_and_comments(new), "{old}\n{new}");
                if old == old_by_rustfmt[index] {
                    accepted_by_rustfmt += 1;
                    let undone = new_by_rustfmt[index];
                    assert!(new == undone, "{old}\nbecame\n{new}\nand by rustfmt\n{undone}");
                }
            }
        }
    }
    assert!(accepted_by_rustfmt > count);
}
