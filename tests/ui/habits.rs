//! What someone who comes from Flink, SQL or iterators writes first.

#![allow(dead_code)]

use dataflow::dataflow;

#[derive(Clone, Debug)]
struct Order {
    shop: String,
    cents: u64,
}

fn orders() -> Vec<Order> {
    Vec::new()
}

fn save(_: Order) -> std::io::Result<()> {
    Ok(())
}

fn result_thrown_away() {
    let _ = dataflow! { iter(orders()) -> for_each(|order| save(order)) };
    //~ would throw away ~ `try_for_each` ~ !semicolon
    let _ = dataflow! { iter(orders()) -> for_each(save) };
    //~ would throw away ~ `try_for_each`
    let _ = dataflow! { iter(orders()) -> inspect(|order| save(order.clone())) -> print };
    //~ would throw away ~ `try_map`
}

fn question_mark_in_a_step_that_cannot_fail() {
    let _ = dataflow! { iter(orders()) -> for_each(|order| { save(order)?; Ok(()) }) };
    //~ `for_each` cannot fail ~ `try_for_each`
    let _ = dataflow! { stdin -> map(|line| line.parse::<u8>()?) -> map(|n| n.pow(2)) -> print };
    //~ `map` cannot fail ~ `try_map`
    let _ = dataflow! { stdin -> map(|line| line.parse()?) -> print };
    //~ `map` cannot fail ~ `try_map(
    let _ = dataflow! { stdin -> map(|line| (line.find(',')?, line.find(';')?)) -> print };
    //~ `map` cannot fail ~ `filter_map(
    let _ = dataflow! { stdin -> filter(|line| line.parse::<u8>()? > 1) -> print };
    //~ `filter` cannot fail ~ `try_map(
}

fn option_and_result_mixed_up() {
    let _ = dataflow! { stdin -> filter_map(|line| line.parse::<u8>()) -> collect };
    //~ returns an `Option` ~ `errors = drop` ~ !wrapping
    let _ = dataflow! { stdin -> try_map(|line| line.find(',')) -> map(|at| at + 1) -> print };
    //~ returns a `Result` ~ `filter_map` ~ `.ok_or(
}

fn try_for_each_that_cannot_fail() {
    let _ = dataflow! { stdin -> try_for_each(|line| println!("{line}")) };
    //~ `Ok(())` ~ `for_each`
    let _ = dataflow! { iter(orders()) -> try_for_each(|order| { save(order)?; }) };
    //~ expected `Result<(), _>`
}

fn record_by_value_in_filter() {
    let _ = dataflow! { iter(orders()) -> filter(|order: Order| order.cents > 5) -> print };
    //~ write `&Order` ~ !apply_1
}

fn record_by_reference_in_map() {
    let _ = dataflow! { iter(orders()) -> map(|order: &Order| order.cents) -> print };
    //~ write `Order`
}

fn state_by_value_in_process() {
    let _ = dataflow! { stdin -> process(0u32, |n: u32, _, ctx| ctx.emit(n)) -> print };
    //~ write `&mut u32`
}

fn function_by_value_in_filter() {
    fn is_large(order: Order) -> bool {
        order.cents > 5
    }
    let _ = dataflow! { iter(orders()) -> filter(is_large) -> print };
    //~ so it borrows its argument
}

fn key_moved_out() {
    let _ = dataflow! { iter(orders()) -> key_by(|order| order.shop) -> count -> print };
    //~ cannot move out ~ cloning
}

fn quoted_typos() {
    let _ = dataflow!(r#"iter(orders()) -> map(|order| order.cent) -> print"#);
    //~ no field `cent` ~ !similar name
    let _ = dataflow!(r#"iter(orders()) -> map(|order| order.shop.lenght()) -> print"#);
    //~ no method named `lenght` ~ !similar name
}

fn accumulator_changed_in_place() {
    let _ = dataflow! { iter(orders()) -> fold(0, |total, order| total += order.cents) -> print };
    //~ must return the new `total`
}

fn initial_value_last() {
    let _ = dataflow! { stdin -> fold(|n, _| n + 1, 0) -> print };
    //~ comes last ~ `fold(init,
}

fn comparator_for_max() {
    let _ = dataflow! { iter(orders()) -> max(|a, b| a.cents.cmp(&b.cents)) -> print };
    //~ expected 1 parameter ~ `reduce`
}

fn iterator_as_a_source() {
    let _ = dataflow! { orders().iter() -> print };
    //~ `iter(&orders)`
}

fn turbofish_on_collect() {
    let _ = dataflow! { stdin -> collect::<Vec<_>>() };
    //~ it is written `collect`
}

fn lambda_with_an_arrow() {
    let _ = dataflow! { iter(orders()) -> map(order -> order.cents) -> print };
    //~ between bars ~ `map(|record| …)`
    let _ = dataflow! { iter(orders()) -> reduce((a, b) => a) -> print };
    //~ between bars ~ `reduce(|a, b| …)`
}

fn collector_in_flat_map() {
    let _ = dataflow! { stdin -> flat_map(|line, out| out.collect(line)) -> print };
    //~ no collector ~ return an iterator
}

fn collector_in_process() {
    let _ = dataflow! { stdin -> process(0, |_, line, out| out.collect(line)) -> print };
    //~ `out.emit(record)`
}

fn process_without_a_context() {
    let _ = dataflow! { stdin -> process(0, |n, _| *n += 1) -> print };
    //~ expected 3 parameters ~ |state, record, ctx|
}

fn timer_with_a_timestamp() {
    let _ = dataflow! { stdin -> arrival_time -> process(0, |_, _, ctx| ctx.emit(1), on_timer = |_, _, _| {}) -> print };
    //~ expected 2 parameters ~ `on_timer = |state, ctx|
}

fn process_that_returns_its_record() {
    let _ = dataflow! { stdin -> process(0, |_, line, ctx| { ctx.forget(); line.len() }) -> for_each(drop) };
    //~ returns `usize` ~ `ctx.emit(record);`
}

fn process_that_never_emits() {
    let _ = dataflow! { stdin -> process(0, |n, _, _| *n += 1) -> print };
    //~ never emits ~ `ctx.emit(record)`
}

fn host_and_port_in_one() {
    let _ = dataflow! { socket("localhost:8888") -> print };
    //~ `socket(host, port)`
}

fn condition_for_a_closure() {
    let _ = dataflow! { iter(orders()) -> filter(cents > 5) -> print };
    //~ expected a closure ~ `|record| record.
}

fn column_for_a_closure() {
    let _ = dataflow! { iter(orders()) -> key_by("shop") -> count -> print };
    //~ expected a closure
}

fn count_of_a_star() {
    let _ = dataflow! { iter(orders()) -> count(*) -> print };
    //~ expected no arguments for `count`
}

fn await_in_a_plain_closure() {
    let _ = dataflow! { stdin -> map(|line| std::future::ready(line.len()).await) -> print };
    //~ `map` cannot `.await` ~ `map_async(
    let _ = dataflow! { stdin -> map_async(4, |line| std::future::ready(line.len()).await) -> print };
    //~ no `async` block ~ async move
}

fn main() {}
