//! A stream unioned with itself yields every record twice, and its source is read once.

use dataflow::dataflow;

fn main() -> dataflow::Result<()> {
    let job = dataflow! {
        let colours = elements("red", "green", "blue");
        colours | colours -> print
    };
    println!("{}", job.graph());
    job.run()
}
