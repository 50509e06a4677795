use std::fs::read_to_string;

use dataflow::dataflow;
use serde::Serialize;

use crate::support::{assert_fails, saved};

#[derive(Serialize)]
struct Note<'a> {
    text: &'a str,
    change: f64,
}

#[test]
fn formulas_stay_text_and_numbers_stay_numbers() {
    let (_folder, path) = saved("notes.csv", "");
    let texts = ["=1+1", "@SUM(A1,A2)", "+cmd", "-2+3", "\tx", " =A1", "a,=b", "a-b"];
    dataflow! { iter(texts) -> map(|text| Note { text, change: -1.5 }) -> write_csv(path) }
        .run()
        .unwrap();
    let cells = ["'=1+1", "\"'@SUM(A1,A2)\"", "'+cmd", "'-2+3", "'\tx", "' =A1", "\"a,=b\"", "a-b"];
    let rows = cells.map(|cell| format!("{cell},-1.5\n")).concat();
    assert_eq!(read_to_string(&path).unwrap(), format!("text,change\n{rows}"));

    dataflow! { elements((-1, "x", "=\"a\""), (2, "=y", "")) -> write_csv(path) }.run().unwrap();
    assert_eq!(read_to_string(&path).unwrap(), "-1,x,\"'=\"\"a\"\"\"\n2,'=y,\n");
}

#[test]
fn a_record_that_is_no_row_fails_after_the_whole_rows() {
    let (_folder, path) = saved("rows.csv", "");
    let job = dataflow! { elements(vec![1, 2], vec![3]) -> write_csv(path) };
    assert_fails(job.run(), &["cannot write the record as a row", "in `write_csv"]);
    assert_eq!(read_to_string(&path).unwrap(), "1,2\n");
}

#[test]
fn the_file_that_is_read_is_not_overwritten() {
    let (_folder, path) = saved("rows.csv", "1,2\n");
    let job = dataflow! { csv::<(u8, u8)>(path) -> write_csv(path) };
    assert_fails(job.run(), &["the job also reads it"]);
    assert_eq!(read_to_string(&path).unwrap(), "1,2\n");
}

#[test]
fn exactly_the_formulas_among_random_cells_get_an_apostrophe() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut cell = || -> String {
        (0..random.u8(..5))
            .filter_map(|_| random.choice(b"=-@1 ,\"\n\t").map(|&c| c as char))
            .collect()
    };
    let rows = Vec::from_iter((0..5000).map(|id| (cell(), cell(), id)));
    let (_folder, path) = saved("cells.csv", "");
    dataflow! { iter(&rows) -> write_csv(path) }.run().unwrap();

    let guarded = |cell: &str| {
        let text = cell.trim_start_matches(' ');
        let is_formula = text.starts_with(['=', '-', '@', '\t']) && text.parse::<f64>().is_err();
        if is_formula { format!("'{cell}") } else { cell.to_owned() }
    };
    let job = dataflow! { csv::<(String, String, u32)>(path, delimiter = b',') -> collect };
    let found = job.run().unwrap();
    assert_eq!(found.len(), rows.len());
    for (found, (a, b, id)) in found.into_iter().zip(&rows) {
        assert_eq!(found, (guarded(a), guarded(b), *id));
    }
}
