//! What the language promises, computed in the plainest way.

use std::collections::BTreeMap;

use dataflow::Window;

use crate::case::{Case, Event};
use crate::{sorted, span};

/// An event, with the watermark of its own input just before it.
pub type Stamped<'c> = (&'c Event, i64);
pub type KeyOf = fn(&Event) -> String;

/// The events of each key and window, and the ids of the late ones.
#[derive(Default)]
pub struct Grouped<'c> {
    pub groups: Vec<(String, Window, Vec<&'c Event>)>,
    pub late: Vec<i64>,
}

/// Stands for the window of a result that has none.
pub const NO_WINDOW: Window = Window { start: 0, end: 0 };

pub fn stamped(inputs: &[Vec<Event>], lag: i64) -> Vec<Stamped<'_>> {
    let mut stamped = Vec::new();
    for input in inputs {
        for (position, event) in input.iter().enumerate() {
            let highest = input[..position].iter().map(|earlier| earlier.time).max();
            stamped.push((event, highest.map_or(i64::MIN, |time| time - lag - 1)));
        }
    }
    stamped
}

/// The events that their watermark has not passed, and the ids of the others.
pub fn punctual(inputs: &[Vec<Event>], lag: i64) -> (Vec<&Event>, Vec<i64>) {
    let (punctual, late): (Vec<_>, Vec<_>) =
        stamped(inputs, lag).into_iter().partition(|(event, watermark)| event.time > *watermark);
    (punctual.iter().map(|e| e.0).collect(), late.iter().map(|e| e.0.id).collect())
}

pub fn windows_of(time: i64, size: i64, every: i64, offset: i64) -> impl Iterator<Item = Window> {
    let starts = (time - size + 1..=time).filter(move |start| (start - offset) % every == 0);
    starts.map(move |start| span(start, start + size))
}

pub fn tumbling(case: &Case, key_of: KeyOf) -> Grouped<'_> {
    on_grid(case, case.size, key_of)
}

pub fn sliding(case: &Case, key_of: KeyOf) -> Grouped<'_> {
    on_grid(case, case.every, key_of)
}

fn on_grid(case: &Case, every: i64, key_of: KeyOf) -> Grouped<'_> {
    let (mut groups, mut late) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for (event, watermark) in stamped(&case.inputs, case.lag) {
        let windows = windows_of(event.time, case.size, every, case.offset);
        let open: Vec<_> = windows.filter(|window| window.end - 1 > watermark).collect();
        if open.is_empty() && event.time <= watermark {
            late.push(event.id);
        }
        for window in open {
            groups.entry((key_of(event), window)).or_default().push(event);
        }
    }
    let groups = groups.into_iter().map(|((key, window), events)| (key, window, events));
    Grouped { groups: groups.collect(), late }
}

/// Flink's rule, with the events taken in the order of their own watermarks.
pub fn sessions(case: &Case, key_of: KeyOf) -> Grouped<'_> {
    let mut events = stamped(&case.inputs, case.lag);
    events.sort_by_key(|&(_, watermark)| watermark);
    let Grouped { mut groups, mut late } = Grouped::default();
    for (event, watermark) in events {
        let own = span(event.time, event.time + case.size);
        let (mut merged, mut members) = (own, vec![event]);
        for (_, window, events) in groups.extract_if(.., |(key, window, _)| {
            let touches = window.start <= own.end && own.start <= window.end;
            *key == key_of(event) && window.end - 1 > watermark && touches
        }) {
            merged = span(merged.start.min(window.start), merged.end.max(window.end));
            members.extend(events);
        }
        if merged.end - 1 > watermark {
            groups.push((key_of(event), merged, members));
        } else {
            late.push(event.id);
        }
    }
    Grouped { groups, late: sorted(late) }
}

/// Cuts the events of each key into groups.
fn by_key<'c>(
    case: &'c Case,
    key_of: KeyOf,
    cut: impl Fn(&[&'c Event]) -> Vec<Vec<&'c Event>>,
) -> Grouped<'c> {
    let mut keys = BTreeMap::<_, Vec<_>>::new();
    for event in case.inputs.iter().flatten() {
        keys.entry(key_of(event)).or_default().push(event);
    }
    let groups = keys.iter().flat_map(|(key, events)| {
        cut(events).into_iter().map(|group| (key.clone(), NO_WINDOW, group))
    });
    Grouped { groups: groups.collect(), late: Vec::new() }
}

pub fn counted(case: &Case, key_of: KeyOf) -> Grouped<'_> {
    by_key(case, key_of, |events| events.chunks(case.size as usize).map(<[_]>::to_vec).collect())
}

pub fn counted_every(case: &Case, key_of: KeyOf) -> Grouped<'_> {
    by_key(case, key_of, |events| {
        let ends = (1..=events.len()).filter(|end| end % case.every as usize == 0);
        ends.map(|end| events[end.saturating_sub(case.size as usize)..end].to_vec()).collect()
    })
}

pub fn all(case: &Case, key_of: KeyOf) -> Grouped<'_> {
    let mut grouped = by_key(case, key_of, |events| vec![events.to_vec()]);
    let probe = Event { id: 0, time: 0, name: "key".to_owned(), value: 0 };
    if grouped.groups.is_empty() && key_of(&probe).is_empty() {
        grouped.groups.push((String::new(), NO_WINDOW, Vec::new()));
    }
    grouped
}

pub fn running(case: &Case, key_of: KeyOf) -> Grouped<'_> {
    by_key(case, key_of, |events| (1..=events.len()).map(|end| events[..end].to_vec()).collect())
}
