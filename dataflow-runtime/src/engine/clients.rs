//! Makes each client of a `listen` source an input, for as long as it is connected.

use std::task::{Context, Poll};

use super::input::{Input, Party, Phase};
use super::turn::READ_SIZE;
use super::{Batch, Body, Engine, Intake, Turn, Worker, call};
use crate::sources::lines::{LEAST_READ_SIZE, LineReader, Snag};
use crate::wiring::Flow;

/// What all clients together read in one turn each.
const READ_BUDGET: usize = 8 << 20;
/// The unfinished lines of all clients may take this much, or four times `max_line`.
const UNFINISHED_BUDGET: usize = 64 << 20;
/// So many clients are let in at a time, so that a flood of them starves no input.
const ADMITTED_AT_ONCE: usize = 128;

/// The places among the inputs that clients take.
#[derive(Default)]
pub(super) struct Seats {
    connected: usize,
    /// Their clients have ended, but operators may still know them.
    left: Vec<usize>,
    vacant: Vec<usize>,
}

impl Seats {
    /// Frees the seats that no record refers to. Operators must be advanced before one is taken.
    pub fn vacate(&mut self, worker: &Worker) {
        let is_free = |seat: &mut usize| !worker.in_flight.holds(worker.origin_of_input(*seat));
        self.vacant.extend(self.left.extract_if(.., is_free));
    }

    /// Seats a client of the listener whose turn it is, and returns the index of its input.
    fn take(&mut self, name: String, turn: Turn, worker: &Worker) -> usize {
        let party = Party::Client { listener: turn.input };
        let client = Input { party, ..Input::new(turn.node, turn.member, name, &worker.control) };
        let mut inputs = worker.inputs.borrow_mut();
        worker.count_client(&mut inputs[turn.input]);
        self.connected += 1;
        put(&mut inputs, self.vacant.pop(), client)
    }

    /// Notes that an input has ended, if it is a client.
    pub fn leave(&mut self, seat: usize, worker: &Worker) {
        let mut inputs = worker.inputs.borrow_mut();
        let Party::Client { listener } = inputs[seat].party else { return };
        tracing::debug!(target: "dataflow", client = inputs[seat].name, "a client is closed");
        if let Party::Listener { clients } = &mut inputs[listener].party {
            *clients -= 1;
        }
        // It may have been full.
        inputs[listener].waker().wake();
        self.connected -= 1;
        self.left.push(seat);
    }
}

/// Puts `item` at `index`, or else at the end, and returns where.
fn put<T>(items: &mut Vec<T>, index: Option<usize>, item: T) -> usize {
    match index.and_then(|index| items.get_mut(index)) {
        Some(place) => *place = item,
        None => items.push(item),
    }
    index.unwrap_or(items.len() - 1)
}

impl Engine<'_> {
    /// A listener's turn. Its new clients have their first in the next round.
    pub(super) fn admit(&mut self, turn: Turn, cx: &mut Context<'_>) -> Flow {
        if turn.closing {
            self.end_input(turn.input);
            return Ok(());
        }
        let worker = &self.worker;
        for _ in 0..ADMITTED_AT_ONCE {
            let party = worker.inputs.borrow()[turn.input].party;
            let (Intake::Clients(listener), Party::Listener { clients }) =
                (&mut self.intakes[turn.input], party)
            else {
                unreachable!("only a listener admits clients")
            };
            let Poll::Ready(client) = listener.poll_client(cx, clients) else {
                worker.set_phase(turn.input, Phase::Waiting);
                break;
            };
            let reader = client.map_err(|cause| worker.fail_openly(turn.node, cause))?;
            let seat = self.seats.take(reader.name(), turn, worker);
            self.intakes.resize_with(self.intakes.len().max(seat + 1), || Intake::None);
            self.intakes[seat] = Intake::Lines(reader);
        }
        Ok(())
    }

    /// A client's turn. Whatever is wrong with it closes it, and the job goes on.
    pub(super) fn read_client(
        &mut self,
        turn: Turn,
        cx: &mut Context<'_>,
        body: &mut Body<'_>,
    ) -> Flow {
        let most = (READ_BUDGET / self.seats.connected).clamp(LEAST_READ_SIZE, READ_SIZE);
        let Some(snag) = self.read_lines(turn, most, cx, body)? else { return Ok(()) };
        let Intake::Lines(reader) = &self.intakes[turn.input] else { return Ok(()) };
        let bad = match snag {
            Snag::End => None,
            Snag::Bad(bad) => Some(bad),
            Snag::Broken(cause) => Some(reader.abandon(cause.to_string())),
            Snag::Incomplete => match self.overdraft(reader) {
                Some(cause) => Some(reader.abandon(cause)),
                None => return Ok(()),
            },
        };
        if bad.is_some() {
            call(body, &Batch { rejected: bad.as_ref(), ..Batch::of(&self.worker, turn) })?;
        }
        self.end_input(turn.input);
        Ok(())
    }

    /// A complaint, if unfinished lines take too much memory and this one has more than an even share.
    fn overdraft(&self, reader: &LineReader) -> Option<String> {
        let budget = UNFINISHED_BUDGET.max(reader.max_line().saturating_mul(4));
        let unread = self.intakes.iter().map(|intake| match intake {
            Intake::Lines(reader) => reader.unread(),
            _ => 0,
        });
        (reader.unread() > budget / self.seats.connected && unread.sum::<usize>() > budget).then(
            || format!("the clients' unfinished lines take more than {budget} bytes together"),
        )
    }
}
