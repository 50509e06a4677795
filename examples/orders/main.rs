//! A job in several modules: the orders that are unpaid after 15 minutes, if they are large enough
//! by a rule that changes. `cargo test --example orders` tests each flow alone.

mod events;
mod rules;
mod unpaid;

use dataflow::dataflow;

fn main() -> dataflow::Result<()> {
    dataflow! {
        let orders = elements("0,1,250", "60000,2,900", "120000,3,40") -> events::orders;
        let payments = elements("300000,1", "1200000,2") -> events::payments;
        unpaid::orders(orders, payments, 15min, id = "unpaid")
            -> rules::worth_a_reminder(elements(rules::Rule { least_cents: 100 }))
            -> map(|order| format!("order {} of {} cents is unpaid", order.id, order.cents))
            -> print
    }
    .run()
}
