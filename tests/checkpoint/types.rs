//! Any serde type can be state, and can change between runs.

use std::collections::HashMap;
use std::fmt::Debug;

use dataflow::dataflow;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{Desk, Fuse};

/// Gives the key `k` one more record, and returns its state, which starts as `first`.
fn state_after<S>(desk: &Desk, first: S) -> Result<S, String>
where
    S: Clone + Serialize + DeserializeOwned + Send + Sync + 'static,
{
    let (fuse, found) = (Fuse::after(1), std::sync::Mutex::new(None));
    let job = dataflow! {
        #![checkpoint(desk.path("state"))]
        iter(0..)
            -> key_by(|_| "k")
            -> process(first, |state: &mut S, _, ctx| ctx.emit(state.clone()))
            -> for_each(|state| {
                *found.lock().unwrap() = Some(state);
                fuse.burn();
            })
    };
    job.batch_limit(1).stop_on(fuse.blown.notified()).run().map_err(|error| error.to_string())?;
    Ok(found.into_inner().unwrap().unwrap())
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Anything {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    left_out: Option<u8>,
    nested: Option<Option<()>>,
    json: serde_json::Value,
    tagged: Vec<Tagged>,
    level: Option<Level>,
    #[serde(flatten)]
    rest: HashMap<String, i64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind")]
enum Tagged {
    Host { address: std::net::IpAddr },
    Nothing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Level {
    #[serde(skip)]
    Unknown,
    Low,
    High,
}

#[test]
fn every_serde_attribute_is_restored() {
    let desk = Desk::new();
    let state = Anything {
        left_out: None,
        nested: Some(None),
        json: serde_json::json!({"a": [1, -2.5, null, "x"]}),
        tagged: vec![Tagged::Nothing, Tagged::Host { address: [127, 0, 0, 1].into() }],
        level: Some(Level::Low),
        rest: (0..20).map(|n| (n.to_string(), n)).collect(),
    };
    state_after(&desk, state.clone()).unwrap();
    assert_eq!(state_after(&desk, Anything::default()).unwrap(), state);
}

#[test]
fn state_that_would_not_read_back_fails_at_the_first_save() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Lopsided {
        #[serde(skip_serializing)]
        needed: u8,
    }
    #[derive(Clone, Debug, Serialize, Deserialize)]
    #[serde(from = "u8")]
    struct Halved(u8);
    impl From<u8> for Halved {
        fn from(saved: u8) -> Self {
            Self(saved / 2)
        }
    }

    let desk = Desk::new();
    let errors = [
        (state_after(&desk, Lopsided { needed: 1 }).map(|it| it.needed), "missing field `needed`"),
        (state_after(&desk, Halved(8)).map(|it| it.0), "reads back another value"),
        (state_after(&desk, Level::Unknown).map(|_| 0), "cannot be serialized"),
    ];
    for (outcome, cause) in errors {
        let error = outcome.unwrap_err();
        assert!(error.contains(cause) && error.contains("`process("), "{error}");
    }
    assert_eq!(crate::checkpoints(&desk.path("state")).len(), 0);
}

/// `double` is worked out from `count`, and so need not be saved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "u64", into = "u64")]
struct Cached {
    count: u64,
    double: u64,
}

impl From<u64> for Cached {
    fn from(count: u64) -> Self {
        Self { count, double: 2 * count }
    }
}

impl From<Cached> for u64 {
    fn from(cached: Cached) -> Self {
        cached.count
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Forgetful {
    seen: serde_json::Value,
    #[serde(skip)]
    total: u64,
}

#[test]
fn a_skipped_field_fails_at_the_first_save_unless_it_is_rebuilt() {
    #[derive(Clone, Debug, Serialize, Deserialize)]
    struct Pair(u32, #[serde(skip)] bool);

    let desk = Desk::new();
    let errors = [
        (state_after(&desk, vec![Some(Forgetful::default())]).map(|it| it.len()), "`Forgetful`"),
        (state_after(&desk, Pair(1, true)).map(|it| usize::from(it.1)), "`Pair`"),
    ];
    for (outcome, name) in errors {
        let error = outcome.unwrap_err();
        assert!(error.contains(name) && error.contains("#[serde(skip)]"), "{error}");
    }
    assert_eq!(crate::checkpoints(&desk.path("state")).len(), 0);

    // A range has a field that its hand-written `Deserialize` sets.
    let state = (Cached::from(4), 1..=5u64);
    state_after(&desk, state.clone()).unwrap();
    assert_eq!(state_after(&desk, (Cached::default(), 0..=0)).unwrap(), state);
}

#[test]
fn a_skipped_field_is_not_lost_when_its_key_is_spilled() {
    let job = dataflow! {
        #![checkpoint(None::<&str>, memory = 1KiB)]
        iter(0..20_000u64)
            -> key_by(|n| n % 5000)
            -> fold(Forgetful::default(), |it, n| Forgetful { total: it.total + n, ..it })
            -> for_each(drop)
    };
    let error = job.run().unwrap_err().to_string();
    assert!(error.contains("`Forgetful`") && error.contains("`fold("), "{error}");
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Account<N> {
    since: String,
    balance: N,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Wider {
    #[serde(default)]
    visits: u32,
    balance: i64,
    since: String,
}

#[test]
fn a_type_may_grow_and_is_refused_where_it_would_lose_something() {
    let (desk, since) = (Desk::new(), || "2027".to_owned());
    state_after(&desk, Account { since: since(), balance: 101u64 }).unwrap();
    let wider = state_after(&desk, Wider::default()).unwrap();
    assert_eq!(wider, Wider { visits: 0, balance: 101, since: since() });

    let error = state_after(&desk, Account { since: since(), balance: 0u64 }).unwrap_err();
    assert!(error.contains("no field `visits`") && error.contains("`migrate = "), "{error}");
    assert_eq!(state_after(&desk, Wider::default()).unwrap(), wider);
}

#[test]
fn migrate_converts_every_key_once() {
    let desk = Desk::new();
    macro_rules! run {
        ($records:expr, $($fold:tt)*) => {{
            let fuse = Fuse::after($records);
            let job = dataflow! {
                #![checkpoint(desk.path("state"))]
                iter(0..9u32) -> inspect(|_| fuse.burn()) -> key_by(|n| n % 4) -> window(all) -> fold($($fold)*)
                    -> map(|result| format!("{result:?}")) -> collect
            };
            job.batch_limit(1).stop_on(fuse.blown.notified()).run().unwrap()
        }};
    }
    run!(4, 0, |sum, n| sum + n);
    run!(1, String::new(), |all, n| format!("{all}+{n}"), migrate = |sum: u32| format!("({sum})"));
    let results = run!(9, String::new(), |all, n| format!("{all}+{n}"));
    assert_eq!(
        results,
        [r#"(0, "(0)+4+8")"#, r#"(1, "(1)+5")"#, r#"(2, "(2)+6")"#, r#"(3, "(3)+7")"#]
    );
}

/// Its `Hash` is weak, and equal keys have different bytes.
#[derive(Clone, Debug, Eq, Serialize, Deserialize)]
struct Caseless(String);

impl PartialEq for Caseless {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl std::hash::Hash for Caseless {
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        self.0.bytes().last().hash(hasher);
    }
}

#[test]
fn keys_on_disk_are_equal_by_their_own_rule() {
    let desk = Desk::new();
    let key = |n: u32| Caseless(format!("{}{}", if n % 7 < 3 { "key" } else { "KEY" }, n % 200));
    let job = dataflow! {
        #![checkpoint(desk.path("state"), memory = 1KiB)]
        iter(0..600) -> key_by(|n| key(*n)) -> count -> map(|(_, count)| count) -> collect
    };
    assert_eq!(job.run().unwrap(), Vec::from_iter((0..600).map(|n| n / 200 + 1)));
}

#[test]
fn a_key_whose_hash_changes_is_saved_anew() {
    fn counts<K>(desk: &Desk, key: fn(String) -> K) -> Vec<u64>
    where
        K: Clone + Eq + std::hash::Hash + Serialize + DeserializeOwned + Send,
    {
        let fuse = Fuse::after(10);
        let job = dataflow! {
            #![checkpoint(desk.path("state"))]
            iter(0..)
                -> inspect(|_| fuse.burn())
                -> key_by(|n: &u32| (key((n % 10).to_string()),))
                -> count
                -> map(|(_, count)| count)
                -> collect
        };
        job.batch_limit(1).stop_on(fuse.blown.notified()).run().unwrap()
    }
    let desk = Desk::new();
    counts(&desk, |key| key);
    counts(&desk, Caseless);
    assert_eq!(counts(&desk, Caseless)[20..], [3; 10]);
}
