//! The recipes that errors give for other products' names are real code, and do what they say.

use dataflow::dataflow;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Row {
    id: u8,
    value: f64,
}

const ROWS: [Row; 3] =
    [Row { id: 1, value: 1.0 }, Row { id: 2, value: 4.0 }, Row { id: 1, value: 1.0 }];

/// Runs each recipe on its input, and looks for its text in the error for its name.
macro_rules! recipes {
    ($($name:literal: $input:expr => [$($recipe:tt)*] => $expected:expr;)*) => {
        #[test]
        fn recipes_do_what_they_say() {
            let errors = crate::diagnostics("other_names.rs", "dataflow");
            let squeezed = |text: &str| text.split_whitespace().collect::<String>();
            $(
                let error = errors.iter().find(|error| error.words.contains(concat!("step `", $name, "`")));
                let (words, recipe) = (&error.unwrap().words, stringify!($($recipe)*));
                assert!(squeezed(words).contains(&format!("`{}`", squeezed(recipe))), "{words}");
                assert_eq!(dataflow! { iter($input) -> $($recipe)* -> collect }.run().unwrap(), $expected);
            )*
        }
    };
}

recipes! {
    "max_by_key": ROWS => [reduce(|a, b| if b.value > a.value { b } else { a })] => [ROWS[0], ROWS[1], ROWS[1]];
    "minBy": ROWS => [reduce(|a, b| if b.value < a.value { b } else { a })] => [ROWS[0]; 3];
    "enumerate": ['a', 'b'] => [process(0, |n, r, ctx| { ctx.emit((*n, r)); *n += 1 })] => [(0, 'a'), (1, 'b')];
    "skip": 1..5u8 => [process(2, |left, r, ctx| if *left > 0 { *left -= 1 } else { ctx.emit(r) })] => [3, 4];
    "skip_while": ROWS => [process(false, |open, r, ctx| { *open |= r.value > 1.0; if *open { ctx.emit(r) } })] => ROWS[1..];
    "find": ROWS => [filter(|r| r.value > 1.0) -> take(1)] => [ROWS[1]];
    "last": 1..5u8 => [window(all) -> reduce(|_, last| last)] => [4];
    "flatten": [[1u8, 2], [3, 4]] => [flat_map(|items| items)] => [1, 2, 3, 4];
    "cloned": &ROWS => [map(Clone::clone)] => ROWS;
    "chunks": 1..4u8 => [window(count(2)) -> fold(Vec::new(), |mut all, r| { all.push(r); all })] => [vec![1, 2], vec![3]];
}
