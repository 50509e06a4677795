//! The Nexmark queries in timely dataflow. It has no windows or joins, so those are hand-written
//! state in an operator that follows the frontier. A timestamp is an event time in milliseconds.

use std::cell::Cell;
use std::hash::Hash;
use std::rc::Rc;

use peers::Tally;
use peers::nexmark::logic::{bid, in_euros, is_local, is_watched, side};
use peers::nexmark::state::{HighestBid, HotItems, LocalItems, NewSellers, Sessions, State};
use peers::nexmark::{Event, Query, fingerprint};
use timely::container::CapacityContainerBuilder;
use timely::dataflow::InputHandle;
use timely::dataflow::channels::pact::Pipeline;
use timely::dataflow::operators::Operator;
use timely::dataflow::operators::vec::Map;

type Stream<'s, D> = timely::dataflow::Stream<'s, u64, Vec<D>>;
type Builder<D> = CapacityContainerBuilder<Vec<D>>;
type Output = Rc<Cell<Tally>>;

const EVENTS_PER_STEP: usize = 4096;

fn main() {
    peers::nexmark::run(|query, events| {
        timely::execute_directly(move |worker| {
            let (mut input, output) = (InputHandle::<u64, Builder<_>>::new(), Output::default());
            worker.dataflow(|scope| build(query, input.to_stream(scope), output.clone()));
            let mut batch = Vec::new();
            for chunk in events.chunks(EVENTS_PER_STEP) {
                input.advance_to(chunk[0].timestamp());
                batch.extend(chunk);
                input.send_batch(&mut batch);
                worker.step();
            }
            input.close();
            while worker.step() {}
            output.get()
        })
    });
}

/// Each query's stateless steps are one operator, which spares it a buffer between them.
fn build(query: Query, events: Stream<'_, &'static Event>, output: Output) {
    match query {
        Query::Q0 => check(events.flat_map(bid), output),
        Query::Q1 => check(events.flat_map(|event| bid(event).map(in_euros)), output),
        Query::Q2 => {
            let watched = |event| bid(event).filter(is_watched).map(|bid| (bid.auction, bid.price));
            check(events.flat_map(watched), output)
        }
        Query::Q3 => {
            let sides = events.flat_map(|event| is_local(event).then(|| side(event)).flatten());
            check(stateful::<LocalItems>(sides), output)
        }
        Query::Q5 => check(stateful::<HotItems>(events.flat_map(bid)), output),
        Query::Q7 => check(stateful::<HighestBid>(events.flat_map(bid)), output),
        Query::Q8 => check(stateful::<NewSellers>(events.flat_map(side)), output),
        Query::Q11 => check(stateful::<Sessions>(events.flat_map(bid)), output),
    }
}

fn stateful<S: State>(records: Stream<'_, S::Record>) -> Stream<'_, S::Row> {
    records.unary_frontier::<Builder<_>, _, _, _>(Pipeline, "State", |capability, _| {
        let (mut held, mut state, mut rows) = (Some(capability), S::default(), Vec::new());
        move |(input, frontier), output| {
            let Some(capability) = &mut held else { return };
            input.for_each(|_, batch| batch.drain(..).for_each(|it| state.add(it, &mut rows)));
            let earliest = frontier.frontier().first().copied();
            state.close(earliest.map_or(i64::MAX, |time| time as i64), &mut rows);
            output.session(&*capability).give_container(&mut rows);
            match earliest {
                Some(time) => capability.downgrade(&time),
                None => held = None,
            }
        }
    })
}

fn check<D: Hash + 'static>(rows: Stream<'_, D>, output: Output) {
    rows.sink(Pipeline, "Checksum", move |(input, _)| {
        input.for_each(|_, rows| {
            output.set(output.get().merge(rows.iter().map(fingerprint).collect()));
        });
    });
}
