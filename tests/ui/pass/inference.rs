//! Jobs that come close to a mistake, and must compile with no type annotation.

use std::num::ParseIntError;

use dataflow::dataflow;

fn number(text: &str) -> Result<u8, ParseIntError> {
    text.parse()
}

#[test]
fn an_error_that_nothing_names_is_boxed() {
    let one = 1;
    let jobs = [
        dataflow! { elements("2") -> try_map(|x| Ok(number(x)?)) -> collect },
        dataflow! { elements("1") -> try_map(|x| Ok(number(x)? + one)) -> collect },
        dataflow! { elements("1") -> try_map(move |x| Ok(number(x)? + one)) -> collect },
        dataflow! {
            elements("2") -> try_map(|x| if x.is_empty() { Err("empty".into()) } else { Ok(number(x)?) }) -> collect
        },
        dataflow! { elements("2") -> process((), |_, x, ctx| { ctx.emit(number(x)?); Ok(()) }) -> collect },
    ];
    for job in jobs {
        assert_eq!(job.run().unwrap(), [2]);
    }
    let failed = dataflow! { elements("x") -> try_for_each(|x| { number(x)?; Ok(()) }) }.run();
    assert!(std::error::Error::source(&failed.unwrap_err()).unwrap().is::<ParseIntError>());
}

#[cfg(feature = "full")]
#[test]
fn an_error_that_nothing_names_is_boxed_under_each_setting() {
    let (one, folders) = (1, [(); 3].map(|()| tempfile::tempdir().unwrap()));
    let [a, b, c] = folders.each_ref().map(|folder| folder.path());
    let jobs = [
        dataflow! { #![parallel(2)] elements("2") -> try_map(|x| Ok(number(x)?)) -> collect },
        dataflow! { #![parallel(2)] elements("1") -> try_map(|x| Ok(number(x)? + one)) -> collect },
        dataflow! { #![parallel(2)] elements("1") -> try_map(move |x| Ok(number(x)? + one)) -> collect },
        dataflow! { #![checkpoint(a)] elements("2") -> try_map(|x| Ok(number(x)?)) -> collect },
        dataflow! { #![checkpoint(b)] elements("1") -> try_map(|x| Ok(number(x)? + one)) -> collect },
        dataflow! { #![checkpoint(c)] elements("1") -> try_map(move |x| Ok(number(x)? + one)) -> collect },
    ];
    for job in jobs {
        assert_eq!(job.run().unwrap(), [2]);
    }
}

#[test]
fn an_error_may_wait_for_the_type_of_an_integer_literal() {
    let jobs = [
        dataflow! { iter(255..999) -> try_map(u8::try_from, errors = drop) -> collect },
        dataflow! {
            iter(255..999) -> try_map(|n| if n < 0 { Ok(0) } else { u8::try_from(n) }, errors = drop) -> collect
        },
        dataflow! { iter(255..999) -> try_map(|n| Ok(u8::try_from(n)?), errors = drop) -> collect },
    ];
    for job in jobs {
        assert_eq!(job.run().unwrap(), [255]);
    }
}

#[test]
fn a_question_mark_may_make_the_record_of_map() {
    let (wrapped, nested) = dataflow! {
        elements("a,b") -> map(|text| Some(text.find(',')? + 1)) -> collect;
        elements(Some(Some(2))) -> map(|twice| twice?) -> collect
    }
    .run()
    .unwrap();
    assert_eq!((wrapped, nested), (vec![Some(2)], vec![Some(2)]));
}

#[test]
fn a_result_may_take_its_type_from_the_step() {
    let job = dataflow! {
        elements(1u8) -> inspect(|_| Default::default()) -> filter(|n: &_| *n > 1)
            -> for_each(|_| unreachable!());
        elements(1u8) -> filter_map(|n| [Some(n)].into_iter().sum()) -> map(|n: u8| n) -> collect
    };
    assert_eq!(job.run().unwrap(), [1]);
}

#[test]
fn what_outlives_the_job_may_be_kept_beside_lines() {
    fn kept(word: &str) -> Vec<Vec<&str>> {
        let job = dataflow! { reader("text", &b"a"[..]) -> map(|_| vec![word]) -> collect };
        job.run().unwrap()
    }
    assert_eq!(kept(&String::from("b")), [["b"]]);
}

#[test]
fn a_union_of_three_infers_each_input_from_any_other() {
    let mut all =
        dataflow! { elements(1) | elements(2) | elements(3u8) -> map(|n| n.pow(2)) -> collect }
            .run()
            .unwrap();
    all.sort();
    assert_eq!(all, [1, 4, 9]);
    let mut all = dataflow! { elements("a") | reader("b", &b"b"[..]) | elements("c") -> collect }
        .run()
        .unwrap();
    all.sort();
    assert_eq!(all, ["a", "b", "c"]);
}

#[test]
fn a_tuple_pattern_may_skip_parts_or_take_a_value_apart() {
    let (skipped, apart) = dataflow! {
        elements(1u8) -> key_by(|n| *n) -> count -> map(|(.., count)| count) -> collect;
        elements((1u8, 2u8, 3u8)) -> reduce(|a, _| a) -> map(|(_, _, last)| last) -> collect
    }
    .run()
    .unwrap();
    assert_eq!((skipped, apart), (vec![1], vec![3]));
}
