//! A rule that may change while the job runs.

use crate::events::Order;

#[derive(Clone, Debug)]
pub struct Rule {
    pub least_cents: u64,
}

dataflow::flow! {
    /// The orders that are large enough by the latest rule.
    pub fn worth_a_reminder(orders: Stream<Order>, rules: Stream<Rule>) -> Stream<Order> {
        with_latest(orders, rules)
            -> filter_map(|(order, rule)| (order.cents >= rule.least_cents).then_some(order))
    }
}

#[test]
fn a_new_rule_holds_for_the_orders_after_it() {
    use dataflow::testing::{self, Input, Output};

    let (orders, rules, reminders) = (Input::new(), Input::new(), Output::new());
    let job = dataflow::dataflow! {
        let changes = testing::untimed(rules.clone());
        testing::timed(orders.clone())
            -> self::worth_a_reminder(changes)
            -> testing::record(reminders.clone())
    }
    .spawn();

    rules.send(Rule { least_cents: 500 });
    orders.send(Order { id: 1, cents: 250 });
    rules.send(Rule { least_cents: 100 });
    orders.send(Order { id: 2, cents: 250 });
    assert_eq!(reminders.take(), [Order { id: 2, cents: 250 }]);
    job.stop();
    job.join().unwrap();
}
