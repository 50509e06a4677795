//! Prints what a job expands to, and its graph in every format. The job never runs, so it needs
//! no servers.

use dataflow::{dataflow, expand};

fn main() {
    let expansion = expand! { socket("Master", 8888) | socket("Master", 9999) -> print };
    let job = dataflow! { socket("Master", 8888) | socket("Master", 9999) -> print };
    let graph = job.graph();
    println!("== Expansion ==\n{expansion}");
    println!("== Plan ==\n{graph}");
    println!("== Mermaid ==\n{}", graph.to_mermaid());
    println!("== DOT ==\n{}", graph.to_dot());
    println!("== JSON ==\n{}", graph.to_json());
}
