//! The editor's types come from the reference, and rustc's from the runtime. They must agree.

use dataflow::{BadRecord, Either, Job, Window, dataflow};

use crate::completion::documented;
use crate::editor::{check_all, editor};
use crate::prelude::*;

/// Has rustc check the result of each job, and keeps both as text for the editor.
macro_rules! jobs {
    ($settings:ident; $({ $($body:tt)* } => $result:ty;)*) => {
        const JOBS: &[(&str, &str)] = &[$((stringify!($($body)*), stringify!($result))),*];

        fn _checked_by_rustc($settings: Settings) {
            $(let _: Job<'_, $result> = dataflow! { $($body)* };)*
        }
    };
}

jobs! {
    settings;
    { socket(settings.host, settings.port, retries = 2, encoding = "gbk", invalid = replace)
        | listen("127.0.0.1:0", max_clients = 2) | stdin(max_line = 80) | file("a", follow = true)
        | reader("a", std::io::empty()) -> contains("a") -> words -> take(1) -> collect } => Vec<String>;
    { csv::<Order>("a", delimiter = b';', header = false) -> filter(|o| o.is_large())
        -> inspect(|o| assert!(o.cents > 0)) -> map(|o| o.customer) -> words -> collect } => Vec<String>;
    { files("*.txt") -> collect; read_from(Numbers) -> collect; stdin -> map(String::from) -> write_to(Nowhere) }
        => (Vec<String>, Vec<u8>);
    { connect(elements::<u8>(1, 2), interval(1s)) -> collect } => Vec<Either<u8, u64>>;
    { union(channel(receiver()), stream(futures::stream::iter([1u8])), iter(0..3))
        -> filter_map(|n| n.checked_sub(1)) -> flat_map(|n| [(n, "a")]) -> collect } => Vec<(u8, String)>;
    { union(for (each, port) in [(settings.clone(), 80)] {
        socket(each.host, port) -> map(|line| (line, port))
      }) -> collect } => Vec<(String, u16)>;
    { union(for (each, port) in [(settings.clone(), 80)] { stdin -> map(|_| label(each, port)) })
        -> collect } => Vec<char>;
    { stdin -> fields::<(i64, Option<&str>)>(b',', errors = bad) -> collect;
      stdin -> parse::<f32>(errors = bad) -> try_map(|n| u8::try_from(n as u32), errors = drop) -> collect;
      bad -> collect } => (Vec<(i64, Option<String>)>, Vec<u8>, Vec<BadRecord>);
    { elements((&&1u8, Some(Either::<&str, u8>::Right(1)), ("a", (2u8, "b"), &[1u8][..])))
        -> collect } => Vec<(u8, Option<Either<&str, u8>>, (String, (u8, &str), Vec<u8>))>;
    { stdin -> map(|a| (a, a, a, a, a, a, a, a, a, a, 1u8, Some(a))) -> collect } => Vec<(
        String, String, String, String, String, String, String, String, String, String, u8, Option<String>
    )>;
    { stdin -> key_by(|line| (line, Some(*line), 1u8)) -> count -> map(|(key, _)| key.0.into_bytes())
        -> collect } => Vec<Vec<u8>>;
    { stdin -> json::<Order> -> to_json -> map_async(2, |text| async move { text.len() })
        -> collect } => Vec<usize>;
    { stdin -> map_async(2, |line| async move { line.into_bytes() }) -> collect } => Vec<Vec<u8>>;
    { let lines = stdin -> timestamps(|_| 0, lag = 1s, idle = 1h, all_idle = advance, max_ahead = any)
        -> key_by(|line| *line);
      lines -> count -> collect;
      lines -> window(tumbling(1s, offset = 1ms), late = drop) -> sum(|line| line.len()) -> collect;
      lines -> window(count(2, every = 1)) -> reduce(|a, b| a + &b) -> collect
    } => (Vec<(String, u64)>, Vec<(String, Window, usize)>, Vec<(String, String)>);
    { let lines = stdin -> arrival_time;
      lines -> window(sliding(2s, 1s)) -> min(|line| *line) -> map(|(_, a)| a.into_bytes()) -> collect;
      lines -> window(all) -> max(|line| line.len()) -> collect;
      lines -> fold(0.5f32, |sum, _| sum) -> collect } => (Vec<Vec<u8>>, Vec<usize>, Vec<f32>);
    { let sessions = stdin -> timestamps(|_| 0) -> window(session(1s), late = late);
      sessions -> fold(Vec::<u8>::new(), |_, line| line.into_bytes()) -> collect;
      late -> map(|line| line.into_bytes()) -> collect } => (Vec<(Window, Vec<u8>)>, Vec<Vec<u8>>);
    { stdin -> timestamps(|_| 0) -> in_time_order(late = late) -> map(|a| a.into_bytes()) -> collect;
      late -> map(str::len) -> collect } => (Vec<Vec<u8>>, Vec<usize>);
    { let a = stdin -> timestamps(|_| 0) -> key_by(|line| line.len());
      let b = iter(all_orders()) -> timestamps(|o| o.time) -> key_by(|o| o.customer.len());
      interval_join(a, b, -2s..=5s, late = late) -> collect;
      window_join(a, b, tumbling(1s), late = drop) -> collect;
      latest_join(a, b, late = drop) -> collect;
      late -> collect
    } => (
        Vec<(usize, String, Order)>,
        Vec<(usize, Window, String, Order)>,
        Vec<(usize, String, Option<Order>)>,
        Vec<Either<String, Order>>
    );
    { stdin -> arrival_time -> key_by(|line| *line)
        -> process(0u8, |_, _, ctx| ctx.set_timer(1), on_timer = |n, ctx| ctx.emit((ctx.key().clone(), *n)))
        -> collect } => Vec<(String, u8)>;
    { let lines = stdin -> arrival_time -> key_by(|line| line.len()) -> dedup(within = 1s);
      lines -> mean(|line| line.len(), ttl = 1h) -> collect;
      lines -> window(calendar(day, zone = "UTC"))
        -> aggregate(count, count_distinct(|line| line.len()), quantile(0.5, |line| line.len())) -> collect;
      stdin -> top(2, |line| line.len()) -> collect; elements(1u8) -> using(Parity) -> collect
    } => (Vec<(usize, f64)>, Vec<(usize, Window, (u64, u64, f64))>, Vec<Vec<String>>, Vec<bool>);
    { let a = stdin -> arrival_time -> key_by(|line| line.len());
      interval_join(a, a, 0s..=5s, outer = left) -> collect;
      window_join(a, a, tumbling(1s), outer = both) -> collect;
      with_latest(a, elements(1u8), initial = 0) -> collect
    } => (
        Vec<(usize, String, Option<String>)>,
        Vec<(usize, Window, Option<String>, Option<String>)>,
        Vec<(String, u8)>
    );
    { stdin -> window(all, early = so_far, every = 1s) -> count -> print; so_far -> collect } => Vec<u64>;
    { let lines: &str = stdin;
      lines -> print("label"); lines -> eprint; lines -> write("a"); lines -> send_to("localhost", 80);
      lines -> map(|line| (line,)) -> write_csv("b"); lines -> for_each(drop);
      lines -> try_for_each(|line| line.parse::<u8>().map(drop));
      lines -> send(sender()); lines -> sink(futures::sink::drain()) } => ();
    { #![parallel(2)] #![checkpoint("state", every = 5s)]
      stdin(replay = false) -> key_by(|line| line.len()) -> count -> collect } => Vec<(usize, u64)>;
    { "elements('a') ∪ elements('b') -> map(|letter| (letter, settings.port)) -> collect" } => Vec<(char, u16)>;
}

#[test]
#[ignore = "needs rust-analyzer; run by .ci/checks/editor"]
fn a_job_has_the_type_that_rustc_gives_it_and_no_false_errors() {
    let squeezed = |text: &str| text.split_whitespace().collect::<String>();
    check_all(JOBS, |editor, (job, result)| {
        editor.type_code(&format!("let res$0ult = dataflow! {{ {job} }}.run().unwrap();"));
        let (shown, errors) = (editor.hover(), editor.diagnostics());
        let has_type = squeezed(&shown).contains(&squeezed(&format!("let result: {result}```")));
        (has_type && errors.is_empty()).then_some(()).ok_or(format!("{job}\n{shown}\n{errors:?}"))
    });
}

/// Kafka's two are left out, since the editor's package would have to compile librdkafka.
#[test]
fn those_jobs_use_all_of_the_reference() {
    let words =
        JOBS.iter().flat_map(|(job, _)| job.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let used: Vec<_> = words.chain(["kafka", "kafka_sink"]).collect();
    for section in ["sources", "combiners", "steps", "sinks", "windows", "settings"] {
        for name in documented(section).split_whitespace() {
            assert!(used.contains(&name), "add a job with `{name}` to {}", file!());
        }
    }
}

#[test]
#[ignore = "needs rust-analyzer; run by .ci/checks/editor"]
fn a_job_may_be_put_together_by_another_macro() {
    let mut editor = editor();
    editor.type_code(
        "macro_rules! job {
             ($name:ident, $source:expr, $step:ident, $f:expr) => {
                 dataflow! { let $name = $source -> $step($f); let all = $name; all -> collect }
             };
         }
         let res$0ult = job!(orders, iter(all_orders()), map, |o| o.cents).run().unwrap();",
    );
    let shown = editor.hover();
    assert!(shown.contains("let result: Vec<u64>"), "{shown}");
    assert_eq!(editor.diagnostics(), [""; 0]);
}
