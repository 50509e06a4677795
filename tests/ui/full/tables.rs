//! Records that part files, Parquet and PostgreSQL cannot take.

#![allow(dead_code)]

use dataflow::dataflow;

struct Opaque;

fn records_that_a_format_cannot_write() {
    let _ = dataflow! { elements(Opaque) -> write_files("out") }.run();
    //~ cannot write `Opaque` as a line
    let _ = dataflow! { elements(Opaque) -> write_files("out", format = csv) }.run();
    //~ cannot write `Opaque` as a row of a CSV file
    let _ = dataflow! { elements(Opaque) -> write_files("out", format = parquet) }.run();
    //~ cannot write `Opaque` as a row of a Parquet file
}

fn an_unknown_format() {
    let _ = dataflow! { stdin -> write_files("out", format = json) }.run();
    //~ expected `lines` or `csv` or `parquet` for `format`
}

fn a_row_that_cannot_be_read() {
    let _ = dataflow! { parquet::<Opaque>("in") -> for_each(drop) }.run();
    //~ cannot read `Opaque` from a file
}

fn a_value_that_is_no_parameter() {
    let _ = dataflow! { stdin -> postgres("", "", |line| (line, Opaque)) }.run();
    //~ cannot pass `(&str, Opaque)` as the parameters ~ `value.to_string()`
}

fn main() {}
