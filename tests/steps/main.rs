//! Aggregates, outer joins, expiry and calendars, against naive models on seeded inputs.

#[macro_use]
mod case;

mod aggregates;
#[path = "../support/effort.rs"]
mod effort;
mod expiry;
mod joins;
mod windows;
