//! JSON and Prometheus's text, and what must never be in them.

use dataflow::{JobState, Metrics, dataflow};
use serde_json::{Value, json};

use crate::support::last_figures;

fn everything(metrics: &Metrics) -> String {
    metrics.to_json() + &metrics.to_prometheus()
}

#[test]
fn both_formats_have_the_counts_and_escape_names() {
    let name = "a \"job\"\\\n\u{1}</script>";
    let job = dataflow! {
        let n = iter(0..5);
        n | n -> filter(|n| *n > 1) -> collect
    };
    let (metrics, _) = last_figures(job.name(name));

    let value: Value = serde_json::from_str(&metrics.to_json()).unwrap();
    assert_eq!((&value["name"], &value["state"]), (&json!(name), &json!("finished")));
    assert_eq!(value["steps"][1]["inputs"], json!([0, 0]));
    let filter = &value["steps"][2];
    assert_eq!((&filter["records_in"], &filter["records_out"]), (&json!(10), &json!(6)));

    let text = metrics.to_prometheus();
    assert!(text.contains("\ndataflow_records_in_total{step=\"2\",kind=\"filter\"} 10\n"));
    assert!(text.contains("\ndataflow_records_out_total{step=\"2\",kind=\"filter\"} 6\n"));
    assert!(text.contains(r#"name="a \"job\"\\\n"#));
}

#[test]
fn no_failure_shows_the_record() {
    let input = |last: &[u8]| std::io::Cursor::new([b"1\nhunter2", last].concat());
    let (a, b, c, d) = (input(b""), input(b""), input(b""), input(b"\xff"));
    let jobs = [
        dataflow! { reader("in", a) -> parse::<u8> -> for_each(drop) },
        dataflow! {
            reader("in", b)
                -> try_map(|line| line.parse::<u8>().map_err(|_| format!("no {line}")))
                -> for_each(drop)
        },
        dataflow! { reader("in", c) -> for_each(|line| assert_eq!(line, "1")) },
        dataflow! { reader("in", d) -> for_each(|_| ()) },
    ];
    for (job, step) in jobs.into_iter().zip([1, 1, 1, 0]) {
        let (metrics, result) = last_figures(job);
        assert!(result.unwrap_err().to_string().contains("hunter2"));
        assert!(!format!("{metrics:?}{}", everything(&metrics)).contains("hunter2"));
        assert_eq!(metrics.state, JobState::Failed);
        let failure = metrics.failure.unwrap();
        assert_eq!(failure.step, Some(step));
        assert!(failure.message.starts_with("in, line 2: "), "{}", failure.message);
    }
}

#[test]
fn the_failure_of_an_input_shows_its_cause() {
    let (metrics, result) = last_figures(dataflow! { file("no/such/file") -> print });
    let message = metrics.failure.unwrap().message;
    assert!(message.starts_with("cannot read no/such/file: "), "{message}");
    assert!(result.unwrap_err().to_string().starts_with(&message));
}

#[test]
fn credentials_in_source_text_and_names_are_masked() {
    let (metrics, _) = last_figures(dataflow! {
        reader("https://me:hunter2@example.org/log", std::io::empty())
            -> contains("password")
            -> map(|line| (line.split('"').count(), ("sasl.password", "a\"hunter2"), "shown"))
            -> map(|n| {
                let api_token = "hunter2";
                n.0 + api_token.len()
            })
            -> collect
    });
    assert!(!everything(&metrics).contains("hunter2"), "{}", metrics.to_json());
    for kept in ["https://***@example.org/log", r#"contains(\"password\")"#, "api_token.len()"] {
        assert!(metrics.to_json().contains(kept), "{kept}");
    }
}

#[test]
fn no_string_of_a_closure_or_an_expression_is_shown() {
    fn sign(key: &'static str) -> impl Fn(usize) -> usize {
        move |n| n + key.len()
    }
    let (metrics, result) = last_figures(dataflow! {
        elements("hunter2") | iter(["x?api_key=hunter2"])
            -> timestamps(|_| 1)
            -> filter(|line| *line != "Bearer hunter2" && !line.ends_with(['"', '\\', '\'']))
            -> map(|line| format!("password=hunter2 {line}").len() + r#"a" hunter2 "b"#.len())
            -> map(sign("postgres://u:hunter2/x@db"))
            -> fold("hunter2".to_owned(), |all, n|
                all + &n.to_string()
                    + "
                hunter2"
            )
            -> map(|all| all.as_bytes() == b"hunter2")
            -> collect
    });
    result.unwrap();
    assert!(!everything(&metrics).contains("hunter2"), "{}", metrics.to_json());
    assert_eq!(metrics.steps[6].text, r#"map(sign("***"))"#);
}

#[test]
fn paths_and_addresses_show_without_credentials_or_query() {
    for (path, shown) in [
        ("no/such/a@b.log", "no/such/a@b.log"),
        ("https://host/log?api_key=hunter2", "https://host/log"),
        ("postgres://u:hunter2/x@db", "postgres://***@db"),
        ("u:hunter2@host:1", "***@host:1"),
        ("https://host/?to=a@b&key=hunter2", "https://***"),
    ] {
        let (metrics, _) = last_figures(dataflow! { file(path) -> collect });
        assert!(!everything(&metrics).contains("hunter2"), "{}", metrics.to_json());
        assert_eq!(metrics.inputs[0].name, shown);
    }
    let (metrics, _) = last_figures(dataflow! {
        file("https://u:hunter2@host/log?key=hunter2", encoding = "hunter 2") -> collect
    });
    assert!(!everything(&metrics).contains("hunter2"), "{}", metrics.to_json());
    assert_eq!(metrics.steps[0].text, r#"file("https://***@host/log", encoding = "***")"#);
}
