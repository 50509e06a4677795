//! The job of each case. The module above supplies `job!`, which may add a setting, and `check`.

use std::time::Duration;

use super::check;

/// Sums the values of `a.txt` by key and window, and yields the late records too.
macro_rules! windowed_sum {
    ($test:ident, $case:literal, lag = $lag:literal, $($window:tt)*) => {
        #[test]
        fn $test() {
            check($case, |[a, ..]| job! {
                let sums = file(a) -> fields::<(i64, &str, i64)>(b',')
                    -> timestamps(|e| e.0, lag = Duration::from_millis($lag))
                    -> key_by(|e| e.1)
                    -> window($($window)*, late = late)
                    -> sum(|e| e.2)
                    -> map(|(key, window, sum)| format!("{key},{},{},{sum}", window.start, window.end));
                sums | (late -> map(|(time, key, value)| format!("late:{time},{key},{value}"))) -> collect
            });
        }
    };
}

windowed_sum!(late_session, "late-session", lag = 100, session(300ms));
windowed_sum!(late_sliding, "late-sliding", lag = 200, sliding(1s, 500ms));
windowed_sum!(late_sliding_gaps, "late-sliding-gaps", lag = 200, sliding(400ms, 1s));
windowed_sum!(late_tumbling, "late-tumbling", lag = 200, tumbling(1s));
windowed_sum!(session, "session", lag = 2000, session(500ms));
windowed_sum!(sliding_gaps, "sliding-gaps", lag = 500, sliding(400ms, 1s));
windowed_sum!(sliding_uneven, "sliding-uneven", lag = 500, sliding(1s, 300ms));
windowed_sum!(tumbling_offset, "tumbling-offset", lag = 500, tumbling(1s, offset = 300ms));

#[test]
fn tumbling_union() {
    check("tumbling-union", |[a, b, _]| {
        job! {
            file(a) | file(b) -> fields::<(i64, &str, i64)>(b',')
                -> timestamps(|e| e.0, lag = 500ms)
                -> key_by(|e| e.1)
                -> window(tumbling(1s), late = drop)
                -> sum(|e| e.2)
                -> map(|(key, window, sum)| format!("{key},{},{},{sum}", window.start, window.end))
                -> collect
        }
    });
}

/// The times of a count window's first and last records, their number and their sum.
#[derive(Clone, Default)]
struct Group {
    first: Option<i64>,
    last: i64,
    size: usize,
    sum: i64,
}

impl Group {
    fn with(self, (time, _, value): (i64, &str, i64)) -> Self {
        Self {
            first: self.first.or(Some(time)),
            last: time,
            size: self.size + 1,
            sum: self.sum + value,
        }
    }

    fn line((key, group): (String, Self)) -> String {
        format!("{key},{},{},{}", group.first.unwrap(), group.last, group.sum)
    }
}

#[test]
fn count_window() {
    // Flink loses the partial last group of each key.
    check("count-window", |[a, ..]| {
        job! {
            file(a) -> fields::<(i64, &str, i64)>(b',') -> key_by(|e| e.1)
                -> window(count(3)) -> fold(Group::default(), Group::with)
                -> filter(|(_, group)| group.size == 3) -> map(Group::line) -> collect
        }
    });
}

#[test]
fn count_sliding() {
    check("count-sliding", |[a, ..]| {
        job! {
            file(a) -> fields::<(i64, &str, i64)>(b',') -> key_by(|e| e.1)
                -> window(count(5, every = 2)) -> fold(Group::default(), Group::with)
                -> map(Group::line) -> collect
        }
    });
}

#[test]
fn diamond() {
    check("diamond", |[a, ..]| {
        job! {
            let events = file(a) -> fields::<(i64, &str, i64)>(b',');
            let left = events -> filter(|e| e.2 % 2 == 0) -> map(|e| ('L', e.0, e.1, e.2 * 10));
            let right = events -> filter(|e| e.2 >= 100) -> map(|e| ('R', e.0, e.1, e.2 + 1));
            left | right -> map(|(side, time, key, value)| format!("{side},{time},{key},{value}")) -> collect
        }
    });
}

#[test]
fn interval_join() {
    check("interval-join", |[a, b, _]| {
        job! {
            let left = file(a) -> fields::<(i64, &str, i64)>(b',') -> timestamps(|e| e.0, lag = 400ms) -> key_by(|e| e.1);
            let right = file(b) -> fields::<(i64, &str, i64)>(b',') -> timestamps(|e| e.0, lag = 400ms) -> key_by(|e| e.1);
            interval_join(left, right, -200ms..=300ms, late = drop)
                -> map(|(key, a, b)| format!("{key},{},{},{},{}", a.0, b.0, a.2, b.2))
                -> collect
        }
    });
}

#[test]
fn window_join() {
    check("window-join", |[a, b, _]| {
        job! {
            let left = file(a) -> fields::<(i64, &str, i64)>(b',') -> timestamps(|e| e.0, lag = 500ms) -> key_by(|e| e.1);
            let right = file(b) -> fields::<(i64, &str, i64)>(b',') -> timestamps(|e| e.0, lag = 500ms) -> key_by(|e| e.1);
            window_join(left, right, tumbling(1s), late = drop)
                -> map(|(key, _, a, b)| format!("{key},{},{},{},{}", a.0, b.0, a.2, b.2))
                -> collect
        }
    });
}

#[test]
fn keyed_reduce() {
    check("keyed-reduce", |[a, ..]| {
        job! {
            file(a) -> fields::<(i64, &str, i64)>(b',') -> key_by(|e| e.1)
                -> reduce(|best, new| if new.2 > best.2 { new } else { best })
                -> map(|(_, (time, key, value))| format!("{time},{key},{value}")) -> collect
        }
    });
}

#[test]
fn running_sum() {
    check("running-sum", |[a, ..]| {
        job! {
            file(a) -> fields::<(i64, &str, i64)>(b',') -> key_by(|e| e.1) -> sum(|e| e.2)
                -> map(|(key, sum)| format!("{key},{sum}")) -> collect
        }
    });
}

#[test]
fn running_word_count() {
    check("running-word-count", |[a, b, _]| {
        job! {
            file(a) | file(b) -> words -> key_by(|word| *word) -> count
                -> map(|(word, count)| format!("{word},{count}")) -> collect
        }
    });
}

#[test]
fn silence_timer() {
    check("silence-timer", |[a, ..]| {
        job! {
            file(a) -> fields::<(i64, &str, i64)>(b',') -> timestamps(|e| e.0, lag = 0ms) -> key_by(|e| e.1)
                -> process(
                    None,
                    |deadline, _, ctx| {
                        let next = ctx.time() + 500;
                        if let Some(old) = *deadline {
                            ctx.cancel_timer(old);
                        }
                        let next = deadline.map_or(next, |old: i64| old.max(next));
                        *deadline = Some(next);
                        ctx.set_timer(next);
                    },
                    on_timer = |_, ctx| {
                        ctx.emit(format!("{},{}", ctx.key(), ctx.time()));
                        ctx.forget();
                    },
                )
                -> collect
        }
    });
}

#[test]
fn self_union() {
    check("self-union", |[a, ..]| job! { let a = file(a); a | a -> collect });
}

#[test]
fn nested_union() {
    check(
        "nested-union",
        |[a, b, _]| job! { let a = file(a); let both = a | file(b); both | a -> collect },
    );
}

#[test]
fn three_way_union() {
    check("three-way-union", |[a, b, c]| job! { union(file(a), file(b), file(c)) -> collect });
}
