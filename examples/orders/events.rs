//! Orders and payments, from lines of text.

#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    pub id: u64,
    pub cents: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Payment {
    pub order: u64,
}

dataflow::flow! {
    /// Reads `millis,id,cents`.
    pub fn orders(lines: Stream<&str>) -> Timed<Order> {
        lines
            -> fields::<(i64, u64, u64)>(b',')
            -> timestamps(|row| row.0, lag = 5s)
            -> map(|(_, id, cents)| Order { id, cents })
    }

    /// Reads `millis,order`.
    pub fn payments(lines: Stream<&str>) -> Timed<Payment> {
        lines
            -> fields::<(i64, u64)>(b',')
            -> timestamps(|row| row.0, lag = 5s)
            -> map(|(_, order)| Payment { order })
    }
}

#[test]
fn a_line_is_an_order() {
    let job = dataflow::dataflow! { elements("0,7,250") -> self::orders -> collect };
    assert_eq!(job.run().unwrap(), [Order { id: 7, cents: 250 }]);
}
