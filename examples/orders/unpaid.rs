//! Finds the orders that are not paid in time.

use std::time::Duration;

use crate::events::{Order, Payment};

dataflow::flow! {
    /// Each order for which no payment has come `within` so long.
    pub fn orders(orders: Timed<Order>, payments: Timed<Payment>, within: Duration) -> Timed<Order> {
        let orders = orders -> key_by(|order| order.id);
        let payments = payments -> key_by(|payment| payment.order);
        interval_join(orders, payments, 0ms..=within, outer = left, late = drop)
            -> filter_map(|(_, order, payment)| payment.is_none().then_some(order))
    }
}

#[test]
fn an_order_is_reported_once_its_time_is_up() {
    use dataflow::testing::{self, Input, Output};
    const MINUTE: i64 = 60_000;

    let (orders, payments, unpaid) = (Input::new(), Input::new(), Output::new());
    let job = dataflow::dataflow! {
        let placed = testing::timed(orders.clone());
        let paid = testing::timed(payments.clone());
        self::orders(placed, paid, 15min) -> testing::record(unpaid.clone())
    }
    .spawn();

    orders.send(Order { id: 1, cents: 250 });
    orders.send(Order { id: 2, cents: 900 });
    payments.send_at(14 * MINUTE, Payment { order: 1 });
    orders.advance_to(20 * MINUTE);
    assert_eq!(unpaid.take(), []);

    payments.advance_to(16 * MINUTE);
    assert_eq!(unpaid.take(), [Order { id: 2, cents: 900 }]);
    job.stop();
    job.join().unwrap();
    assert_eq!(unpaid.take(), []);
}
