//! Each kind of source keeps all workers busy, and keeps its order and its bad records' places.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use dataflow::dataflow;

use crate::file_of;

const COUNT: u32 = 300;

/// Notes the threads that call it, and is slow enough that one would not be first every time.
#[derive(Default)]
struct Witness(Mutex<HashSet<std::thread::ThreadId>>);

impl Witness {
    fn see(&self) {
        self.0.lock().unwrap().insert(std::thread::current().id());
        std::thread::sleep(Duration::from_micros(500));
    }

    #[track_caller]
    fn assert_shared(&self, found: dataflow::Result<Vec<u32>>) {
        assert_eq!(found.unwrap(), Vec::from_iter(0..COUNT));
        assert!(self.0.lock().unwrap().drain().count() > 1);
    }
}

#[test]
fn values_are_shared() {
    let (witness, numbers) = (Witness::default(), Vec::from_iter(0..COUNT));
    macro_rules! check {
        ($($source:tt)*) => {
            let job = dataflow! { #![parallel(3)] $($source)* -> inspect(|_| witness.see()) -> collect };
            witness.assert_shared(job.run());
        };
    }
    check!(iter(0..=COUNT - 1));
    check!(iter(numbers.iter().copied()));
    check!(iter(numbers.clone()));
    check!(stream(futures::stream::iter(0..COUNT)));
    let (sender, receiver) = tokio::sync::mpsc::channel(64);
    std::thread::spawn(move || (0..COUNT).try_for_each(|number| sender.blocking_send(number)));
    check!(channel(receiver));
}

#[test]
fn stopping_takes_what_a_channel_has_accepted() {
    let (sender, receiver) = tokio::sync::mpsc::unbounded_channel();
    (0..COUNT).for_each(|number| sender.send(number).unwrap());
    let job = dataflow! {
        #![parallel(3)]
        channel(receiver) -> collect
    }
    .stop_on(async {});
    assert_eq!(job.run().unwrap(), Vec::from_iter(0..COUNT));
}

#[test]
fn the_members_of_a_loop_are_shared_with_their_own_variables() {
    let witness = Witness::default();
    let files = [file_of(0..COUNT), file_of(["x"; 50]), file_of(0..40)];
    let is_wanted = |number: &(String, u32)| number.0 == "first" || number.1 > 99;
    let members = ["first", "second", "third"].map(String::from).into_iter().zip(&files);
    let job = dataflow! {
        #![parallel(3)]
        union(for (tag, input) in members {
            file(input.path())
                -> parse::<u32>(errors = drop)
                -> map(|number| (tag.clone(), number))
                -> filter(is_wanted)
        })
        -> inspect(|_| witness.see())
        -> map(|(_, number)| number)
        -> collect
    };
    witness.assert_shared(job.batch_limit(8).run());
}

#[cfg(feature = "csv")]
#[test]
fn rows_are_shared_and_a_bad_one_comes_after_those_before_it() {
    let rows = || (0..COUNT).map(|id| format!("{id},\"two\nlines\""));
    let (witness, sound) = (Witness::default(), file_of(rows()));
    let job = dataflow! {
        #![parallel(3)]
        csv::<(u32, String)>(sound.path())
            -> inspect(|_| witness.see())
            -> map(|row| row.0)
            -> collect
    };
    witness.assert_shared(job.batch_limit(8).run());

    let (seen, damaged) =
        (Mutex::new(Vec::new()), file_of(rows().chain(["x,y".into()]).chain(rows())));
    let job = dataflow! {
        #![parallel(3)]
        csv::<(u32, String)>(damaged.path()) -> for_each(|row| seen.lock().unwrap().push(row.0))
    };
    let error = job.batch_limit(8).run().unwrap_err().to_string();
    assert!(error.contains("line 601") && error.contains("x,y"), "{error}");
    assert_eq!(seen.into_inner().unwrap(), Vec::from_iter(0..COUNT));
}
