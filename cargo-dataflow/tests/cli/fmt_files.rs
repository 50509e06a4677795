//! Which jobs `fmt` formats, and how it treats their files.

use std::fs;

use crate::{Outcome, Project};

const OLD: &str = "fn f() {\n    dataflow! { a->b }\n}\n";
const NEW: &str = "fn f() {\n    dataflow! { a -> b }\n}\n";

fn fmt(text: &str) -> (Outcome, String) {
    let project = Project::new(&[("a.rs", text)]);
    (project.run(&["fmt", "a.rs"]), project.read("a.rs"))
}

#[test]
fn check_shows_the_difference_and_writes_nothing() {
    needs_rustfmt!();
    let project = Project::new(&[("Cargo.toml", "[package]"), ("a.rs", OLD), ("b.rs", NEW)]);
    let outcome = project.run(&["fmt", "--check"]);
    outcome.assert(1, "not formatted");
    let diff = "--- a.rs\n+++ a.rs\n@@ -1,3 +1,3 @@\n fn f() {\n-    dataflow! { a->b }\n+    dataflow! { a -> b }\n }\n";
    assert_eq!((&*outcome.stdout, &*project.read("a.rs")), (diff, OLD));
    project.run(&["fmt"]).assert(0, "");
    assert_eq!(project.read("a.rs"), NEW);
    project.run(&["fmt", "--check"]).assert(0, "");
}

#[test]
fn a_bare_union_is_mended() {
    needs_rustfmt!();
    let (outcome, text) = fmt("fn f() { dataflow! { file(\"∪\")∪b /* ∪ */ -> c } }");
    outcome.assert(0, "");
    assert_eq!(text, "fn f() { dataflow! { file(\"∪\") | b /* ∪ */ -> c } }");
}

#[test]
fn a_body_that_does_not_parse_stays_and_the_others_are_formatted() {
    needs_rustfmt!();
    let broken = "fn g() { dataflow! { a ∪ b->map(|x| x.) }; dataflow!(\"a->\\tb c\") }\n";
    let (outcome, text) = fmt(&format!("{broken}{OLD}"));
    outcome.assert(1, "this job is left as it is");
    assert_eq!(outcome.places(), ["a.rs:1:39", "a.rs:1:62"]);
    assert_eq!(text, format!("{broken}{NEW}"));

    fmt("fn f() { dataflow! { a -> /// b\n c } }").0.assert(1, "a doc comment cannot stand here");
    assert_eq!(Project::new(&[]).run(&["fmt", "-e", "a->"]).places(), ["<expression>:1:4"]);

    let (outcome, text) = fmt(&format!("{OLD}fn"));
    outcome.assert(1, "cannot parse a.rs");
    assert_eq!(text, format!("{OLD}fn"));
    let deep = format!("fn f() {{ dataflow!(\"{}\") }}", "(".repeat(50_000));
    fmt(&deep).0.assert(1, "nest more than 256 deep");
}

#[test]
fn a_step_that_only_rustfmt_refuses_does_not_hold_up_the_others() {
    needs_rustfmt!();
    let (outcome, text) = fmt("fn f() { dataflow! { a->f(1+1)->g(|gen|1)->h(2+2) } }");
    outcome.assert(0, "");
    assert_eq!(text, "fn f() { dataflow! { a -> f(1 + 1) -> g(|gen|1) -> h(2 + 2) } }");
}

#[test]
fn skipped_jobs_templates_and_other_macros_stay() {
    needs_rustfmt!();
    let text = "
        #[rustfmt::skip] fn a<A, B>() { dataflow! { a->b } }
        fn b() {
            #[rustfmt::skip] let S { x } = dataflow! { a->b }.or(dataflow! { a->b });
            dataflow! { yes->b };
            #[cfg_attr(rustfmt, rustfmt::skip)] dataflow! { a->b }.run();
            expand! { a->b };
            dataflow::expand! { yes->b }
        }
        #[rustfmt::skip::macros(dataflow)] fn c() { dataflow! { a->b } }
        #[rustfmt::skip::macros(html)] fn d() { dataflow! { yes->b } }
        mod e { #![rustfmt::skip] fn f() {} fn g() { dataflow! { a->b } } }
        macro_rules! m { ($s:ident) => { dataflow! { a->$s } } }
    ";
    let (outcome, new) = fmt(text);
    outcome.assert(0, "");
    assert_eq!(new, text.replace("yes->b", "yes -> b"));
    for import in ["expand", "{dataflow, expand}", "*"] {
        let (_, new) = fmt(&format!("use dataflow::{import}; fn f() {{ expand!(a->b) }}"));
        assert!(new.contains("a -> b"), "{new}");
    }
}

#[test]
fn lines_pick_jobs() {
    needs_rustfmt!();
    let project = Project::new(&[("a.rs", &OLD.repeat(3))]);
    project.run(&["fmt", "a.rs:2", "./a.rs:8"]).assert(0, "");
    assert_eq!(project.read("a.rs"), [NEW, OLD, NEW].concat());
    project.run(&["fmt", "a.rs:4"]).assert(1, "the nearest is at a.rs:5");
}

#[test]
fn each_folder_has_its_own_settings_and_edition() {
    needs_rustfmt!();
    let text = "fn f() { dataflow! { a -> map(|x|async move{x}) } }";
    let project = Project::new(&[
        ("Cargo.toml", "[workspace]\npackage.edition = '2021'"),
        ("new/Cargo.toml", "[package]\nedition.workspace = true"),
        ("new/a.rs", text),
        ("new/off/rustfmt.toml", "disable_all_formatting = true"),
        ("new/off/a.rs", text),
        ("old/Cargo.toml", "[package]"),
        ("old/a.rs", text),
    ]);
    project.run(&["fmt"]).assert(0, "");
    assert!(project.read("new/a.rs").contains("|x| async move { x }"));
    assert_eq!([project.read("new/off/a.rs"), project.read("old/a.rs")], [text; 2]);
}

#[test]
fn a_misconfigured_rustfmt_is_named() {
    needs_rustfmt!();
    let project = Project::new(&[("a.rs", OLD), ("rustfmt.toml", "max_width = 'wide'")]);
    project.run(&["fmt", "a.rs"]).assert(1, "max_width");
    assert_eq!(project.read("a.rs"), OLD);
}

#[test]
fn a_missing_rustfmt_is_named() {
    let project = Project::new(&[("a.rs", OLD)]);
    let outcome = Outcome::of(project.command(&["fmt", "a.rs"]).env("RUSTFMT", "no-such-program"));
    outcome.assert(1, "rustup component add rustfmt");
    assert_eq!(project.read("a.rs"), OLD);
}

#[test]
fn the_byte_order_mark_and_line_ends_stay() {
    needs_rustfmt!();
    let old = "\u{feff}#!/bin/it's\r\n// unix\nfn f() {\r\n    dataflow! { a->b; c->d }\r\n}";
    let new = old.replace("{ a->b; c->d }", "{\r\n        a -> b;\r\n        c -> d\r\n    }");
    assert_eq!(fmt(old).1, new);
}

#[test]
fn standard_input_goes_to_standard_output() {
    needs_rustfmt!();
    let project = Project::new(&[
        ("a.rs", "fn  f( ) {\r\n    dataflow! { a∪b->c }\r\n}\r\n"),
        ("broken.rs", "fn f( {"),
    ]);
    let pipe = |name, arguments| Outcome::of(project.command(arguments).stdin(project.stdin(name)));
    let jobs_only = "fn  f( ) {\r\n    dataflow! { a | b -> c }\r\n}\r\n";
    assert_eq!(pipe("a.rs", &["fmt", "-"]).stdout, jobs_only);
    assert_eq!(pipe("a.rs", &["fmt", "--rustfmt", "-"]).stdout, jobs_only.replace(" f( )", "f()"));
    pipe("a.rs", &["fmt", "--check", "-"]).assert(1, "not formatted");
    let broken = pipe("broken.rs", &["fmt", "--rustfmt", "-"]);
    assert_eq!((broken.status, &*broken.stdout), (1, "fn f( {"));
    project.run(&["fmt", "-", "a.rs"]).assert(2, "other paths");
    project.run(&["fmt", "--rustfmt", "a.rs"]).assert(2, "needs the path `-`");
}

#[cfg(unix)]
#[test]
fn permissions_and_links_stay_and_a_formatted_file_is_not_written() {
    needs_rustfmt!();
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

    let project = Project::new(&[("a.rs", OLD), ("b.rs", NEW)]);
    let path = |name| project.0.path().join(name);
    fs::set_permissions(path("a.rs"), fs::Permissions::from_mode(0o751)).unwrap();
    symlink("a.rs", path("link.rs")).unwrap();
    let identity = || fs::metadata(path("b.rs")).map(|file| (file.ino(), file.modified().ok()));
    let before = identity().unwrap();
    project.run(&["fmt", "link.rs", "."]).assert(0, "");
    assert_eq!(project.read("a.rs"), NEW);
    assert_eq!(fs::metadata(path("a.rs")).unwrap().mode() & 0o777, 0o751);
    assert!(path("link.rs").is_symlink());
    assert_eq!(identity().unwrap(), before);
    assert_eq!(fs::read_dir(&project.0).unwrap().count(), 3);
}

#[cfg(unix)]
#[test]
fn rustfmt_runs_a_few_times_for_many_files() {
    needs_rustfmt!();
    let files =
        (0..100).map(|n| (format!("{n}.rs"), OLD.replace("->b", &format!("->map(|x|x+{n})"))));
    let files = Vec::from_iter(files);
    let project =
        Project::new(&Vec::from_iter(files.iter().map(|(name, text)| (&**name, &**text))));
    // A shell writes it: a file that this process holds open cannot be run.
    let script =
        r#"printf '#!/bin/sh\necho >>"$0.runs"\nexec rustfmt "$@"\n' >counted; chmod +x counted"#;
    Outcome::of(std::process::Command::new("sh").args(["-c", script]).current_dir(&project.0))
        .assert(0, "");
    let counted = project.0.path().join("counted");
    Outcome::of(project.command(&["fmt", "."]).env("RUSTFMT", counted)).assert(0, "");
    assert!(project.read("99.rs").contains("a -> map(|x| x + 99)"));
    assert!(project.read("counted.runs").len() <= 5);
}
