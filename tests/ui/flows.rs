use dataflow::dataflow;

dataflow::flow! {
    fn doubled(numbers: Stream<i64>) -> Stream<i64> {
        numbers -> map(|n| n * 2)
    }

    fn ordered(numbers: Timed<i64>) -> Timed<i64> {
        numbers -> in_time_order(late = drop)
    }

    fn wrong_result(numbers: Stream<i64>) -> Stream<String> {
        numbers -> map(|n| n + 1)
        //~ declared to yield `String`
    }

    fn forgets_to_ask(numbers: Stream<i64>) -> Stream<i64> {
        numbers -> in_time_order(late = drop)
        //~ does not ask it of `numbers` ~ Timed
    }
}

fn union_of_another_type() {
    let _ = dataflow! { self::doubled(elements(1)) | elements("a") -> print };
    //~ cannot union streams of different types
}

fn window_without_time() {
    let _ = dataflow! { elements(1) -> self::doubled -> window(tumbling(1s), late = drop) -> count -> print };
    //~ event time is needed here
}

fn argument_without_time() {
    let _ = dataflow! { elements(1) -> self::ordered -> print };
    //~ this flow needs event time
}

fn argument_of_another_type() {
    let _ = dataflow! { elements("a") -> self::doubled -> print };
    //~ takes a stream of `i64`
}

fn unused_result() {
    let _ = dataflow! { elements(1) -> self::doubled };
    //~ a result of this flow is never used
}

fn no_flow() {
    let _ = dataflow! { std::iter::once(1) -> print };
    //~ a call with a path is a flow
}

fn call_of_a_flow_with_a_mistake() {
    let _ = dataflow! { elements(1) -> self::forgets_to_ask -> print };
}

fn variable_of_a_branch_in_the_state_of_a_step(limit: Option<u64>) {
    let _ = dataflow! { if let Some(n) = limit { elements(1) -> take(n) } -> print };
    //~ whichever branch is chosen ~ into a flow
}

fn window_into_a_branch(is_on: bool) {
    let _ = dataflow! { let all = elements(1) -> window(all); if is_on { all -> count } -> print };
    //~ cannot enter a branch
}

fn errors_of_a_source_in_a_branch(is_on: bool) {
    let _ = dataflow! { if is_on { stdin(errors = bad) } -> print; bad -> print };
    //~ cannot name a stream of errors
}

fn main() {}
