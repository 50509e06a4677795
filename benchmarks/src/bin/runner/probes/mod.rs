//! Measurements that are not a race on a workload. They use the system allocator.

pub mod builds;
pub mod memory;
pub mod program;
pub mod sliding;
pub mod spill;
pub mod trickle;
