//! Sources and sinks that touch the world: files, sockets, formats and async calls.

#[cfg(feature = "csv")]
mod csv;
#[cfg(feature = "csv")]
mod csv_cells;
#[cfg(feature = "csv")]
mod csv_fields;
#[cfg(feature = "csv")]
mod csv_layout;
mod event_time;
mod fields;
mod files;
mod floats;
mod follow;
#[cfg(feature = "json")]
mod json;
mod listen;
mod map_async;
mod sinks;
mod support;
#[cfg(feature = "csv")]
mod write_csv;
