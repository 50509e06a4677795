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
fn booleans_may_have_any_case() {
    let job = dataflow! {
        elements("TRUE", "False", "yes") -> fields::<(bool,)>(b',', errors = drop) -> collect
    };
    assert_eq!(job.run().unwrap(), [(true,), (false,)]);
}
