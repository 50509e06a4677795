//! Prints what a job expands to, and its graph in every format. The job never runs, so it needs
//! no servers.

/// Hands one body to both macros.
macro_rules! inspected {
    ($($body:tt)*) => {
        (dataflow::expand! { $($body)* }, dataflow::dataflow! { $($body)* })
    };
}

fn main() {
    let (expansion, job) = inspected! {
        socket("Master", 8888) | socket("Master", 9999) -> print
    };
    println!("{expansion}");
    println!("{}", job.graph());
}
