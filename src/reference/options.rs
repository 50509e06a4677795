//! The options, which follow a step's other arguments and are written `name = value`.
//!
//! Each is shown as a function of its value. One that shares a type with its step, as a closure
//! does, is a parameter in the step's signature instead.

use std::time::Duration;

dataflow_macros::reference! {
    options:

    /// Says what happens to bad records, the first of which otherwise fails the job.
    ///
    /// `errors = name` makes `name` a stream of `BadRecord`s, each with the input, the line, the text
    /// and the cause. Steps that say the same name share that stream. `errors = drop` drops them.
    /// Both count them in the job's metrics.
    fn errors<NameOrDrop>(value: NameOrDrop);

    /// Says what happens to records that come after their own source's watermark has passed.
    ///
    /// `late = name` makes `name` a stream of them, without their key; a join's holds `Either::Left`
    /// and `Either::Right`. `late = drop` drops them. Both count them in the job's metrics. The job
    /// must say one or the other, unless no record can be late, as after `arrival_time`.
    fn late<NameOrDrop>(value: NameOrDrop);

    /// Decodes the text by any WHATWG label, such as `"gbk"`. The default is `"utf-8"`.
    ///
    /// A byte order mark of UTF-8 or UTF-16 sets the encoding, and is dropped.
    fn encoding(label: impl AsRef<str>);

    /// Says what happens to bytes that are not text.
    ///
    /// With `error`, the default, their line is a bad record. With `replace` they become U+FFFD.
    fn invalid<ErrorOrReplace>(word: ErrorOrReplace);

    /// Makes a bad record of a line or row with more bytes of UTF-8. The default is 16 MiB.
    fn max_line(bytes: usize);

    /// `replay = false` accepts that what came from this source since the last checkpoint is lost.
    ///
    /// Under `#![checkpoint]`, a source that cannot give its records again must say so.
    fn replay(replays: bool);

    /// Names a step, an input or an output in checkpoints, so that it finds its state after any edit.
    ///
    /// Without one, it is known by its text and by the steps before it.
    fn id(name: &'static str);

    /// Converts saved state that no longer reads as the step's type, as in `|old: OldState| …`.
    ///
    /// It is called as the job resumes. Once that has saved a checkpoint, it can be removed.
    fn migrate<Old, New>(convert: impl Fn(Old) -> New);

    /// Keeps about so much keyed state in each process's memory, as in `512MiB`, and the rest on disk.
    ///
    /// It goes in the system's temporary folder, which `TMPDIR` names.
    fn memory(bytes: impl TryInto<u64>);

    /// `follow = true` reads the file from its start, then looks for more every 25 ms.
    ///
    /// It waits for the rest of a half line, starts again if the file is truncated, and goes on with
    /// the new file if the old one is renamed away.
    fn follow(follows: bool);

    /// Tries again up to so many times in all. The default is 0, and `u64::MAX` is no limit.
    ///
    /// `socket` does so after a refusal, a reset or a close, with waits that grow from 250 ms to 2 s.
    /// `send_to` only waits for a server that is not up yet.
    fn retries(times: impl TryInto<u64>);

    /// Limits the clients that are served at once, while others wait. The default is 10,000.
    fn max_clients(clients: usize);

    /// Names the byte between cells, as in `delimiter = b':'`. Otherwise the file shows it.
    fn delimiter(byte: u8);

    /// Says whether the file has a header. By default it has one if the row's type names its fields.
    ///
    /// `header = false` fills a struct's fields in order.
    fn header(has_header: bool);

    /// Names the consumer group that stores the job's offsets. It is required.
    ///
    /// The job does not join the group, so two jobs that name one group each read everything. A new
    /// group starts at the earliest offset.
    fn group(name: impl AsRef<str>);

    /// Chooses the records: `text`, the default, for payloads as `&str`; `bytes` for payloads as
    /// `&[u8]`; or `messages` for `KafkaMessage`s, with key, partition, offset and timestamp.
    ///
    /// All three borrow from the batch.
    fn yields();

    /// Passes settings to librdkafka, as an array, `Vec` or map of string pairs.
    ///
    /// An unknown setting fails the job before it reads anything. The graph, errors and the dashboard
    /// do not show them.
    fn config(settings: impl IntoIterator);

    /// Limits the wait for a broker at the start, and in a sink for each delivery. The default is 30 s.
    fn timeout(wait: Duration);

    /// Gets a token for SASL's OAUTHBEARER, at the start and whenever the last is about to expire.
    fn token<F>(fetch: F);

    /// Gives each message a key, from a reference to the record.
    ///
    /// It is text, bytes, a number, which is written in decimal, or an `Option` of one. A key goes to
    /// the partition that Java's client chooses.
    fn key();

    /// Gives each message a payload in place of the whole record, from a reference to the record.
    ///
    /// It is text, bytes, a number or an `Option` of one. `None` is a tombstone.
    fn payload();

    /// Holds the watermark so far behind the highest time seen, for records that are out of order.
    ///
    /// The default is 0.
    fn lag(behind: Duration);

    /// Lets an input that has been silent for so long hold no window open, until it sends again.
    ///
    /// Its old records may then be late. The job must also say `all_idle`.
    fn idle(silence: Duration);

    /// Says what event time does while every input is idle. It is required with `idle`.
    ///
    /// With `wait` it stands still, so that a backlog is not late. With `advance` it goes on with the
    /// wall clock, which closes windows and fires timers.
    fn all_idle<WaitOrAdvance>(word: WaitOrAdvance);

    /// Makes a bad record of one whose time is further ahead of the wall clock than this duration.
    ///
    /// Such a record would make the rest of its input late. The default is one day, and
    /// `max_ahead = any` is no limit.
    fn max_ahead<DurationOrAny>(limit: DurationOrAny);

    /// Shifts the windows from the epoch by so much, which may be negative. The default is 0.
    fn offset(shift: Duration);

    /// Chooses a calendar's windows: each `day`, each `week` from Monday, each `month` or each `year`.
    fn period<DayWeekMonthOrYear>(word: DayWeekMonthOrYear);

    /// Names the time zone of a calendar, such as `"Europe/Berlin"` or `"UTC"`. It is required.
    fn zone(name: impl AsRef<str>);

    /// `early = name` makes `name` a stream of the results so far of the open windows that have changed.
    ///
    /// They come `every` so often by the wall clock, and have no event time. The main stream still
    /// has one result for each window.
    fn early<Name>(name: Name);

    /// Drops a record if one with its key was kept at most so long before, in event time. It is required.
    fn within(span: Duration);

    /// Also yields the records that find no partner: those of the `left`, the `right` or `both`.
    ///
    /// The side that may be missing is then an `Option`. The default is `neither`.
    fn outer();

    /// Gives the value that records go with until the first arrives. Without it, they wait.
    fn initial();

    /// Frees a key that has had no record for so long, in event time. Its next record starts afresh.
    ///
    /// In `process`, a key lasts as long as it has a timer. An aggregate takes it if it has no window.
    fn ttl(silence: Duration);

    /// Says how often: a number of records for a `count` window, or else a duration.
    ///
    /// `count(n, every = m)` yields the last `n` records or fewer on every `m`th. Checkpoints and
    /// `early` results come once a second by default.
    fn every<CountOrDuration>(period: CountOrDuration);

    /// Gives the closure `|state, ctx| …`, which is called when the watermark reaches a timer.
    ///
    /// `ctx.set_timer(millis)` sets one, and the stream needs event time. The end of the input fires
    /// every timer, which `ctx.input_ended()` tells.
    fn on_timer();
}
