use dataflow::dataflow;

dataflow::flow! {
    fn extra(text: Option<String>) -> Stream<usize> {
        if let Some(text) = text { iter(0..text.len()) -> map(|at| at + 10) }
    }
}

#[test]
fn only_the_chosen_branch_is_opened() {
    let run = |choice: u8| {
        let job = dataflow! {
            if choice == 0 {
                elements("a")
            } else if choice == 1 {
                elements("b c") -> words
            } else {
                file("missing")
            }
            -> collect
        };
        job.run().ok()
    };
    assert_eq!([run(0).unwrap(), run(1).unwrap()], [vec!["a"], vec!["b", "c"]]);
    assert_eq!(run(2), None);
}

#[test]
fn without_else_it_may_be_empty() {
    let run =
        |text: Option<&str>| dataflow! { self::extra(text.map(str::to_owned)) -> collect }.run();
    assert_eq!([run(Some("ab")).unwrap(), run(None).unwrap()], [vec![10, 11], vec![]]);
}
