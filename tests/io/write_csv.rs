use std::collections::{BTreeMap, HashMap};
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

fn written<T: Serialize + Sync>(records: &[T]) -> dataflow::Result<String> {
    let (_folder, path) = saved("out.csv", "");
    dataflow! { iter(records) -> write_csv(path) }.run()?;
    Ok(read_to_string(&path)?)
}

#[derive(Clone, Copy, Serialize)]
struct Entry {
    id: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    debit: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    credit: Option<u8>,
}

const DEBIT: Entry = Entry { id: 1, debit: Some(5), credit: None };
const CREDIT: Entry = Entry { id: 2, debit: None, credit: Some(7) };

#[test]
fn a_skipped_field_keeps_its_column() {
    assert_eq!(written(&[DEBIT, CREDIT]).unwrap(), "id,debit,credit\n1,5,\n2,,7\n");
    assert_eq!(written(&[CREDIT, DEBIT]).unwrap(), "id,debit,credit\n2,,7\n1,5,\n");
    assert_eq!(
        written(&[(DEBIT, CREDIT), (CREDIT, DEBIT)]).unwrap(),
        "id,debit,credit,id,debit,credit\n1,5,,2,,7\n2,,7,1,5,\n"
    );
}

#[test]
fn a_flattened_struct_is_written_by_name() {
    #[derive(Serialize)]
    struct Posted {
        #[serde(flatten)]
        entry: Entry,
        by: char,
    }
    let posted = |entry| Posted { entry, by: 'x' };
    let both = Entry { credit: Some(6), ..DEBIT };
    assert_eq!(
        written(&[both, CREDIT, DEBIT].map(posted)).unwrap(),
        "id,debit,credit,by\n1,5,6,x\n2,,7,x\n1,5,,x\n"
    );
    // serde does not tell which fields a flattened struct skips.
    assert_fails(written(&[DEBIT, CREDIT].map(posted)), &["no column `credit`", "first record"]);
}

#[test]
fn random_maps_are_read_back_whatever_their_order() {
    let mut random = fastrand::Rng::with_seed(7);
    let names = ["a", "b;c", "d,e", "f\"", "g"];
    let mut map = |id: u32| -> HashMap<String, Option<u32>> {
        let present = names.iter().zip(0..).filter(|&(_, at)| id == 0 || at == 0 || random.bool());
        present.map(|(name, at)| (name.to_string(), Some(10 * id + at))).collect()
    };
    let mut maps = Vec::from_iter((0..500).map(&mut map));
    let (found, bad) = crate::csv::read(written(&maps).unwrap()).unwrap();
    for map in &mut maps {
        names.iter().for_each(|name| _ = map.entry(name.to_string()).or_default());
    }
    let sorted =
        |maps: Vec<HashMap<_, _>>| Vec::from_iter(maps.into_iter().map(BTreeMap::from_iter));
    assert_eq!((found, bad), (sorted(maps), vec![]));
}

#[test]
fn a_column_that_the_header_lacks_fails_after_the_whole_rows() {
    let (_folder, path) = saved("out.csv", "");
    let maps = [BTreeMap::from([(1, 'a'), (2, 'b')]), BTreeMap::from([(1, 'c'), (3, 'd')])];
    assert_fails(dataflow! { iter(maps) -> write_csv(path) }.run(), &["no column `3`"]);
    assert_eq!(read_to_string(&path).unwrap(), "1,2\na,b\n");
}

#[test]
fn values_that_would_lose_their_meaning_are_refused() {
    #[derive(Serialize)]
    enum Amount {
        Debit(u8),
    }
    assert_fails(written(&[(1, Amount::Debit(5))]), &["`Amount::Debit`", "tag"]);
    assert_fails(written(&[BTreeMap::from([("tags", [1, 2])])]), &["`tags` holds several"]);
    assert_fails(written(&[(1, DEBIT)]), &["some cells have names"]);
}

#[cfg(feature = "parallel")]
#[test]
fn several_workers_write_the_same_columns() {
    let (folder, input) = saved("in.csv", format!("a,b,c\n{}", "1,2,3\n4\n5,,6,\n".repeat(500)));
    let output = folder.path().join("out.csv");
    let job = dataflow! {
        #![parallel(3)]
        csv::<BTreeMap<String, Option<u8>>>(input)
            -> map(|row| BTreeMap::from_iter(row.into_iter().filter(|cell| cell.1.is_some())))
            -> write_csv(output)
    };
    job.batch_limit(7).run().unwrap();
    assert!(
        read_to_string(&output).unwrap() == format!("a,b,c\n{}", "1,2,3\n4,,\n5,,6\n".repeat(500))
    );
}
