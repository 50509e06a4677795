//! The values of a statement's parameters. They are sent apart from the statement, in PostgreSQL's
//! text format, so the server reads each as the type that the statement gives it.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, Utc};

use crate::rows::push_value;

/// One value.
pub trait Parameter {
    /// Appends its text, or returns `false` for a null.
    fn write(&self, text: &mut Vec<u8>) -> bool;

    /// Appends an array. Bytes are not one, and do otherwise.
    fn write_slice(items: &[Self], text: &mut Vec<u8>)
    where
        Self: Sized,
    {
        let mut item_text = Vec::new();
        text.push(b'{');
        for (index, item) in items.iter().enumerate() {
            text.extend((index > 0).then_some(b','));
            if !item.write(&mut item_text) {
                text.extend(b"NULL");
                continue;
            }
            text.push(b'"');
            for byte in item_text.drain(..) {
                text.extend(
                    matches!(byte, b'"' | b'\\').then_some(b'\\').into_iter().chain([byte]),
                );
            }
            text.push(b'"');
        }
        text.push(b'}');
    }
}

fn display(value: impl Display, text: &mut Vec<u8>) -> bool {
    write!(text, "{value}").expect("a `Vec` takes everything");
    true
}

macro_rules! parameter {
    ($([$($generics:tt)*] $type:ty),* => |$value:ident, $text:ident| $write:expr) => {$(
        impl<$($generics)*> Parameter for $type {
            #[inline]
            fn write(&self, $text: &mut Vec<u8>) -> bool {
                let $value = self;
                $write
            }
        }
    )*};
}

parameter!([] i8, [] i16, [] i32, [] i64, [] i128, [] isize, [] u16, [] u32, [] u64, [] u128,
    [] usize, [] f32, [] f64, [] bool, [] char, [] str, [] String, [] Cow<'_, str>, [] IpAddr,
    [] Ipv4Addr, [] Ipv6Addr => |value, text| display(value, text));
parameter!([] SystemTime => |time, text| display(DateTime::<Utc>::from(*time).to_rfc3339(), text));
parameter!([] Duration => |span, text| {
    display(format_args!("{}.{:06} seconds", span.as_secs(), span.subsec_micros()), text)
});
parameter!([P: Parameter] Option<P> => |value, text| value.as_ref().is_some_and(|it| it.write(text)));
parameter!([P: Parameter + ?Sized] &P, [P: Parameter + ?Sized] Box<P>, [P: Parameter + ?Sized] Rc<P>,
    [P: Parameter + ?Sized] Arc<P> => |value, text| P::write(value, text));
parameter!([P: Parameter] [P], [P: Parameter] Vec<P>, [P: Parameter, const N: usize] [P; N]
=> |items, text| {
    P::write_slice(items, text);
    true
});

impl Parameter for u8 {
    fn write(&self, text: &mut Vec<u8>) -> bool {
        display(self, text)
    }

    fn write_slice(bytes: &[u8], text: &mut Vec<u8>) {
        text.extend_from_slice(bytes);
    }
}

/// The values for one run of the statement: a tuple, or a lone value.
#[diagnostic::on_unimplemented(
    message = "cannot pass `{Self}` as the parameters of a PostgreSQL statement",
    label = "expected a tuple of text, numbers, `bool`s, bytes, times, or `Option`s or `Vec`s of them",
    note = "the server reads any other type from its text: pass `value.to_string()`"
)]
pub trait Parameters {
    /// How many there are.
    const COUNT: usize;

    /// Appends them to a chunk of rows.
    fn write_row(&self, chunk: &mut Vec<u8>);
}

#[diagnostic::do_not_recommend]
impl<P: Parameter> Parameters for P {
    const COUNT: usize = 1;

    fn write_row(&self, chunk: &mut Vec<u8>) {
        push_value(chunk, |text| self.write(text));
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[diagnostic::do_not_recommend]
        impl<$first: Parameter, $($rest: Parameter),*> Parameters for ($first, $($rest,)*) {
            const COUNT: usize = [stringify!($first), $(stringify!($rest)),*].len();

            #[allow(non_snake_case, reason = "each value is named as its type")]
            fn write_row(&self, chunk: &mut Vec<u8>) {
                let ($first, $($rest,)*) = self;
                $first.write_row(chunk);
                $($rest.write_row(chunk);)*
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X Y Z A2 B2 C2 D2 E2 F2);
