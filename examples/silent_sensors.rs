//! Raises an alert when a sensor has sent nothing for a minute.

use dataflow::dataflow;

const PATIENCE_MS: i64 = 60_000;

/// Each line is `milliseconds,sensor,temperature`.
const READINGS: &str = "\
0,boiler,71.5
5000,cellar,11.0
40000,boiler,72.0
80000,boiler,72.5
90000,cellar,11.5
120000,boiler,71.0
";

fn main() -> dataflow::Result<()> {
    dataflow! {
        reader("readings", READINGS.as_bytes())
            -> fields::<(i64, &str, f64)>(b',')
            // With `idle`, alerts still come when every sensor has gone silent.
            -> timestamps(|(time, ..)| *time, lag = 1s, idle = 10s, all_idle = advance)
            -> key_by(|(_, sensor, _)| *sensor)
            -> process(
                i64::MIN,
                |last_seen, _reading, ctx| {
                    ctx.cancel_timer(*last_seen + PATIENCE_MS);
                    *last_seen = ctx.time().max(*last_seen);
                    ctx.set_timer(*last_seen + PATIENCE_MS);
                },
                on_timer = |last_seen, ctx| {
                    // The end of the input fires every timer, but says nothing about the sensors.
                    if !ctx.input_ended() {
                        ctx.emit(format!("{} has been silent since {last_seen}", ctx.key()));
                    }
                    ctx.forget();
                },
            )
            -> print
    }
    .run()
}
