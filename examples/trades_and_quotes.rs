//! Pairs each trade with the last quote for its symbol at the time of the trade.

use dataflow::dataflow;

/// Each line is `milliseconds,symbol,shares`.
const TRADES: &str = "\
1000,ACME,50
1500,BOLT,10
2000,ACME,20
3500,BOLT,70
";

/// Each line is `milliseconds,symbol,price`.
const QUOTES: &str = "\
900,ACME,10.00
2000,ACME,10.25
1800,BOLT,99.50
4000,BOLT,98.00
";

fn main() -> dataflow::Result<()> {
    dataflow! {
        let trades = reader("trades", TRADES.as_bytes())
            -> fields::<(i64, &str, u32)>(b',')
            -> timestamps(|(time, ..)| *time, lag = 500ms)
            -> key_by(|(_, symbol, _)| *symbol);
        let prices = reader("quotes", QUOTES.as_bytes())
            -> fields::<(i64, &str, f64)>(b',')
            -> timestamps(|(time, ..)| *time, lag = 500ms)
            -> key_by(|(_, symbol, _)| *symbol)
            -> map(|(.., price)| price);

        latest_join(trades, prices, late = late)
            -> map(|(symbol, (time, _, shares), price)| match price {
                Some(price) => format!("{time}: {shares} {symbol} at {price:.2}"),
                None => format!("{time}: {shares} {symbol}, not yet quoted"),
            })
            -> print;
        late -> eprint("late")
    }
    .run()
}
