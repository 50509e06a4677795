//! How `fmt` writes a job.

use crate::Project;

const WIDE: &str = "use_small_heuristics = 'Max'";

/// Formats `old`, and checks that neither formatter would change the result.
#[track_caller]
fn formatted(config: &str, old: &str) -> String {
    let project = Project::new(&[("rustfmt.toml", config), ("a.rs", old)]);
    project.run(&["fmt", "a.rs"]).assert(0, "");
    project.run(&["fmt", "--check", "a.rs"]).assert(0, "");
    assert_eq!(project.rustfmt("a.rs"), project.read("a.rs"));
    project.read("a.rs")
}

/// `expected` is the layout of its own tokens, when they are all on one line.
#[track_caller]
fn assert_layout(expected: &str) {
    let line = expected.lines().map(str::trim).collect::<Vec<_>>().join("  ");
    let outcome = Project::new(&[("rustfmt.toml", "max_width = 60\nfn_call_width = 60")])
        .run(&["fmt", "-e", &line]);
    outcome.assert(0, "");
    assert_eq!(outcome.stdout.trim_end(), expected.trim_start());
}

#[test]
fn the_manual_shows_a_real_result() {
    needs_rustfmt!();
    let manual = include_str!("../../../docs/formatting.md").replace("\r\n", "\n");
    let mut blocks = manual.split("```rs\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    let (before, after) = (blocks.next().unwrap(), blocks.next().unwrap());
    assert_eq!(formatted("", before), after);
}

#[test]
fn a_pipeline_breaks_only_where_it_does_not_fit() {
    needs_rustfmt!();
    assert_layout(
        "
#![checkpoint(folder, every = 50ms)]
let a: Vec<u8> = file(exactly) ∪ stdin -> map(sixty_column);
let b: Vec<u8> = file(exactly) | stdin
    -> map(sixty_columns);
socket(north, 8888)
    | socket(south, 8888)
    | (socket(harbour, 8888) -> words)
    -> print",
    );
}

#[test]
fn pipelines_in_brackets_are_laid_out_too() {
    needs_rustfmt!();
    assert_layout(
        "
interval_join(
    orders -> key_by(|order| order.id),
    payments
        -> filter(|payment| payment.is_settled)
        -> key_by(|payment| payment.order),
    -2s..=5s,
    late = drop,
)
-> print;
union(for p in ports { listen(p) }) -> print;
union(for (name, port) in servers {
    socket(name, port) -> map(|line| (name, line))
})
-> print;
stdin
    | (
        file(path)
            -> contains(needle)
            -> map(str::trim_start)
            -> words
    )
    -> print",
    );
}

#[test]
fn what_rustfmt_would_add_is_left_out() {
    needs_rustfmt!();
    assert_layout(
        "
stdin
    -> filter(|order|
        order.customer.starts_with(prefix)
            && order.cents > 1_000_000
    )
    -> process(
        0,
        |n, x|
            if x {
                save(n)
            },
        on_timer = |n| {
            if n {
                return
            }
        }
    )
    -> map(|x| match x {
        Some(x) =>
            a_function_with_a_rather_long_name(x, 1_000),
        None => 0
    })
    -> print",
    );
}

#[test]
fn what_rustfmt_would_drop_stays() {
    needs_rustfmt!();
    assert_layout(
        "
connect(
    a -> map(|x| { x + 1 }) -> take(1,),
    b -> map(|x| vec!(x.0.1, x.0 .1)),
)
-> map(|x| {
    a_function_with_a_long_name(x, an_argument, 1_000)
})
-> map(|x| {
    match x {
        A => { 1 },
        B => { 2 }
    }
})
-> print",
    );
}

#[test]
fn a_broken_block_and_a_broken_list_with_a_trailing_comma_stay_broken() {
    needs_rustfmt!();
    let old = "fn f() {\n    dataflow! { a->f(b,c,\n)->g(b,\nc\n)->map(|x|{x\n}) }\n}\n";
    let new = "fn f() {
    dataflow! {
        a
            -> f(
                b, c,
            )
            -> g(b, c)
            -> map(|x| {
                x
            })
    }
}
";
    assert_eq!(formatted(WIDE, old), new);
}

#[test]
fn a_doc_comment_and_a_quoted_job_are_tokens_of_the_job_around_them() {
    needs_rustfmt!();
    let kept = ["/** a\n  b */", "dataflow!(\"c->d\")"];
    let old = format!(
        "fn f() {{\n    dataflow! {{ a->f(||{{ {}\nlet b=1; }})->g(||{}) }}\n}}\n",
        kept[0], kept[1]
    );
    let project = Project::new(&[("a.rs", &old)]);
    project.run(&["fmt", "a.rs"]).assert(0, "");
    let new = project.read("a.rs");
    assert!(new.contains("-> g(|| ") && kept.iter().all(|kept| new.contains(kept)), "{new}");
}

#[test]
fn a_long_type_gets_no_comma_which_the_macro_would_refuse() {
    needs_rustfmt!();
    assert_layout(
        "
stdin
    -> json::<
        HashMap<CustomerIdentifier, Vec<PositionOfAnOrder>>
    >(errors = drop)
    -> print",
    );
}

#[test]
fn names_need_not_be_known() {
    needs_rustfmt!();
    assert_layout(
        "
let (good, bad) = lines -> self::sort::<u8>(3) -> prnt;
if let Some(path) = path {
    logs::read(path -> words, 15min)
} else if verbose {
    stdin
}
-> print",
    );
}

#[test]
fn arguments_are_written_as_rustfmt_writes_them_there() {
    needs_rustfmt!();
    let arguments = [
        "(|order|{order.customer_name.trim().to_lowercase().starts_with(prefix)&&order.cents>1_000_000_000})",
        "(move|x|if x{save(x)})",
        "(|(key,window,total)|Row{key,start:window.start,end:window.end,total,currency})",
        "(0,|n,x,ctx|{*n+=1;ctx.emit(x)},on_timer=|n,_|match n{0=>{return}_=>(),},ttl=1.5s)",
    ];
    for config in ["", WIDE, "max_width = 70\ntab_spaces = 2", "hard_tabs = true"] {
        let calls = arguments.map(|arguments| format!("___step{arguments};")).concat();
        let project = Project::new(&[
            ("rustfmt.toml", config),
            ("model.rs", &format!("fn f() {{ {{ {{ {calls} }} }} }}")),
        ]);
        let model = project.rustfmt("model.rs").replace("___", "-> ").replace(");\n", ")\n");
        let model = Vec::from_iter(model.lines());
        let indentation = model[1].trim_end_matches('{');
        let model = &model[3..model.len() - 3];
        // The job has the commas and braces that rustfmt chose, but none of its lines.
        let steps = model.concat();
        let job = format!("fn f() {{\n{indentation}dataflow! {{ a {steps} -> print }}\n}}");
        std::fs::write(project.0.path().join("a.rs"), job).unwrap();
        project.run(&["fmt", "a.rs"]).assert(0, "");
        let ours = project.read("a.rs");
        assert!(ours.contains(&model.join("\n")), "{ours}\n{model:#?}");
    }
}

#[test]
fn comments_blank_lines_and_strings_stay() {
    needs_rustfmt!();
    let old = r#"fn f() {
    dataflow! { // first

      let a = stdin -> // by the arrow
      words /* short */ -> map(|x| { // inside
      x+1 });   // trailing


      /* two
         lines */
      a -> contains("one
  two
three")
      // between
      -> print
      // last

    }
}
"#;
    let new = r#"fn f() {
    dataflow! { // first

        let a = stdin // by the arrow
            -> words /* short */
            -> map(|x| {
                // inside
                x + 1
            }); // trailing

        /* two
           lines */
        a
            -> contains(
                "one
  two
three"
            )
            // between
            -> print
        // last
    }
}
"#;
    assert_eq!(formatted(WIDE, old), new);
}

#[test]
fn a_quoted_body_keeps_its_spelling() {
    needs_rustfmt!();
    let old = r##"fn f() {
    dataflow!("file(\"a\\tb\")∪stdin|a->print");
    dataflow!("a \u{222a} b -> print");
    dataflow!(r#"let a=file("∪")∪stdin;a->print"#).run()
}
"##;
    let new = r##"fn f() {
    dataflow!("file(\"a\\tb\") ∪ stdin | a -> print");
    dataflow!("a \u{222a} b -> print");
    dataflow!(
        r#"
        let a = file("∪") ∪ stdin;
        a -> print
        "#
    )
    .run()
}
"##;
    assert_eq!(formatted(WIDE, old), new);
}

#[test]
fn a_job_in_a_closure_is_formatted_too() {
    needs_rustfmt!();
    let old = "fn f() {\n    dataflow! { a->map(|x|dataflow!{let b=iter(x);b->collect}.run())->print }\n}\n";
    let new = "fn f() {
    dataflow! {
        a
            -> map(|x|
                dataflow! {
                    let b = iter(x);
                    b -> collect
                }
                .run()
            )
            -> print
    }
}
";
    assert_eq!(formatted(WIDE, old), new);
}

#[test]
fn rustfmt_may_not_rewrite_code() {
    needs_rustfmt!();
    let old = "fn f() {\n    dataflow! { a -> map(|x|S{x:x,y:((1)),z:(2,)}) -> print }\n}\n";
    let new = formatted("use_field_init_shorthand = true\nuse_small_heuristics = 'Max'", old);
    assert!(new.contains("map(|x| S { x: x, y: ((1)), z: (2,) })"), "{new}");
    // rustfmt would drop this comment.
    let new = formatted("", &old.replace("S{", "S::/* kept */T{"));
    assert!(new.contains("/* kept */"), "{new}");
}

#[test]
fn the_results_of_a_flow_are_laid_out_as_the_streams_of_a_combiner() {
    needs_rustfmt!();
    let flow = |body: &str| {
        format!(
            "dataflow::flow! {{\n    fn f(a: Stream<u8>) -> (Stream<u8>, Stream<u8>) {{\n{body}\n    }}\n}}\n"
        )
    };
    assert_eq!(
        formatted("", &flow("let b=a->map(|n|n+1);\n(b,/* all */a->take(1))")),
        flow("        let b = a -> map(|n| n + 1);\n        (b, /* all */ a -> take(1))")
    );
    assert_layout(
        "
(
    numbers -> filter(|number| *number > 0) -> take(100),
    numbers -> filter(|number| *number < 0)
)",
    );
}
