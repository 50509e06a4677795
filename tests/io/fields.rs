use dataflow::dataflow;

use crate::support::saved;

#[test]
fn lines_with_no_content_are_skipped_unless_they_make_a_tuple() {
    let (_folder, path) = saved("sales.txt", "a,1\n\n,\n \t\r\nb,\nc,2\n\n");
    let job = dataflow! {
        let lines = file(path);
        lines -> fields::<(String, u8)>(b',', errors = bad) -> collect;
        bad -> filter_map(|bad| bad.line) -> collect;
        lines -> fields::<(String, Option<u8>)>(b',') -> map(|sale| sale.0) -> collect
    };
    let (sales, bad, names) = job.run().unwrap();
    assert_eq!((sales, bad), (vec![("a".into(), 1), ("c".into(), 2)], vec![5]));
    assert_eq!(names, ["a", "", "b", "c"]);
}

#[test]
fn numbers_and_booleans_are_read_as_csv_reads_them() {
    let good = ["2.0,TRUE,1", " -3 , False, -inf"];
    let bad = ["2.5,true,1", "1.000,true,1", "0x10,true,1", "1,yes,1", "1,true,1e39"];
    let job = dataflow! {
        iter(good.into_iter().chain(bad))
            -> fields::<(i8, bool, f32)>(b',', errors = bad)
            -> collect;
        bad -> filter_map(|bad| bad.text) -> collect
    };
    let (tuples, refused) = job.run().unwrap();
    assert_eq!(tuples, [(2, true, 1.0), (-3, false, f32::NEG_INFINITY)]);
    assert_eq!(refused, bad);
}

#[test]
fn a_line_may_end_in_two_carriage_returns() {
    let job =
        dataflow! { reader("bank", &b"1,hi\r\r\n"[..]) -> fields::<(u8, &str)>(b',') -> collect };
    assert_eq!(job.run().unwrap(), [(1, "hi".to_owned())]);
}
