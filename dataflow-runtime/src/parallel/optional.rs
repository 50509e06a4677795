//! The exchanges of a job with flows. One is compiled wherever one may be needed, and passes
//! records straight on where the job has turned out to need none.

use std::any::type_name;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Port;
use super::crossing::{Debugging, Has, Lacks, Sending};
use super::encoding::{AsDebug, Codec};
use super::exchange::{Exchange, LineExchange, Methods, Target};
use super::exchange_core::ExchangeCore;
use super::moved::Mover;
use crate::graph::short_type_name;
use crate::operators::setup::LineSink;
use crate::protocol::{Call, Choice, Either, Flow, Next, Stamp, Step, Stream, Tag};
use crate::state::{Key, Routed};
use crate::text::WriteLine;
use crate::time::BEGINNING;

/// Says whether a `T` can be encoded, and how.
pub trait Coding<'b, T> {
    const IS_SERDE: bool;

    fn codec(name: &'static str, debug: AsDebug<T>) -> Codec<'b, T>;
}

impl<'b, T: Serialize + Deserialize<'b>> Coding<'b, T> for Has {
    const IS_SERDE: bool = true;

    #[inline(always)]
    fn codec(name: &'static str, debug: AsDebug<T>) -> Codec<'b, T> {
        Codec::new(name, debug)
    }
}

impl<'b, T> Coding<'b, T> for Lacks {
    const IS_SERDE: bool = false;

    fn codec(_: &'static str, _: AsDebug<T>) -> Codec<'b, T> {
        unreachable!("a job that needs this exchange is refused")
    }
}

/// Tells whether the type that a [`Tag`] names is `Serialize` and `Deserialize`.
pub trait IsSerde {
    /// `Has` or `Lacks`.
    type Answer: Default;

    /// The answer.
    #[inline(always)]
    fn dataflow_is_serde(&self) -> Self::Answer {
        Default::default()
    }
}

impl<'b, T: Serialize + Deserialize<'b>> IsSerde for &Tag<T> {
    type Answer = Has;
}

impl<T> IsSerde for Tag<T> {
    type Answer = Lacks;
}

/// Makes the choices of an optional exchange. `static` records cannot be decoded from a batch.
#[doc(hidden)]
#[macro_export]
macro_rules! __optional_transport {
    ($choices:ident) => {{
        use $crate::wiring::IsSerde as _;
        $crate::__transport!($choices);
        $choices.3.is((&&$choices.3.tag()).dataflow_is_serde());
        $choices.4.is((&&$choices.4.tag()).dataflow_is_serde());
    }};
    ($choices:ident, static) => {{
        use $crate::wiring::IsSerde as _;
        $crate::__transport!($choices);
        $choices.3.is((&&$choices.3.tag()).dataflow_is_serde());
        $choices.4.is($crate::wiring::Lacks);
    }};
}

/// As for any exchange, and then whether key and record have serde.
type Choices<T, K, S, D, E, P, Q> =
    (Choice<(K, T), S>, Choice<K, D>, Choice<T, E>, Choice<K, P>, Choice<T, Q>);

/// The operator of an exchange, if the job needs it.
pub struct Optional<X>(Option<X>);

fn note_lack_of_serde<Shown>(step: Step<'_>) {
    step.describe(|behavior| {
        behavior.unfit_for_workers = Some(format!(
            "`{}` cannot cross between workers: it lacks `Serialize` or `Deserialize`. Derive \
             them, or in a generic flow add them as bounds",
            short_type_name(type_name::<Shown>())
        ));
    });
}

#[allow(clippy::type_complexity, reason = "each declaration returns an operator and a stream")]
impl<T, K> Stream<T, K> {
    /// Declares an exchange that is a node of the graph if it has a `step`.
    #[inline(always)]
    pub fn optional_exchange<'b, S, D, E, P, Q>(
        self,
        step: Option<Step<'b>>,
        port: Option<Port<'b>>,
        target: Target<T>,
        _: Choices<T, K, S, D, E, P, Q>,
    ) -> (Optional<Exchange<'b, T, impl Fn() -> Methods<'b, T, K, T, K>>>, Self)
    where
        K: Key,
        S: Sending<(K, T)>,
        D: Debugging<K>,
        E: Debugging<T>,
        P: Coding<'b, K>,
        Q: Coding<'b, T>,
    {
        let methods = std::convert::identity(
            #[inline(always)]
            || Methods {
                mover: Mover::new::<S>(),
                codecs: (
                    P::codec(type_name::<K::Owned>(), D::VIEW),
                    Q::codec(type_name::<T>(), E::VIEW),
                ),
                route: K::route,
                copy_key: K::clone,
                pass: |key, record| (key, record),
            },
        );
        let exchange = step.zip(port).map(|(step, port)| {
            step.takes::<T>();
            match (P::IS_SERDE, Q::IS_SERDE) {
                (_, false) => note_lack_of_serde::<T>(step),
                (false, _) => note_lack_of_serde::<K::Owned>(step),
                _ => {}
            }
            Exchange { core: ExchangeCore::new(step, port), target, methods }
        });
        (Optional(exchange), self)
    }

    /// The same before a sink of lines, which gets each record or the line that was made of it.
    #[inline(always)]
    pub fn optional_line_exchange<'b, F: Fn(&T, &mut String) -> fmt::Result>(
        self,
        step: Option<Step<'b>>,
        port: Option<Port<'b>>,
        show: F,
    ) -> (Optional<LineExchange<'b, F>>, Stream<Either<T, &'b str>>) {
        let exchange = step.zip(port).map(|(step, port)| self.exchange_lines(step, port, show).0);
        (Optional(exchange), Stream::new())
    }
}

impl<'t, T> Stream<Either<T, &'t str>> {
    /// Declares the sink after [`Stream::optional_line_exchange`].
    #[inline(always)]
    pub fn write_records_or_lines<'b, W: WriteLine>(
        self,
        step: Step<'b>,
        sink: &'b mut LineSink<W>,
        show: impl Fn(&T, &mut String) -> fmt::Result,
    ) -> impl FnMut(Either<T, &'t str>) -> Flow {
        let write = self.write_lines(step, sink, move |record, line| match record {
            Either::Left(record) => show(record, line),
            Either::Right(text) => fmt::Write::write_str(line, text),
        });
        step.takes::<T>();
        write
    }
}

impl<'b, T, K, M: Fn() -> Methods<'b, T, K, T, K>> Optional<Exchange<'b, T, M>> {
    /// Leaves a record for the worker that is to have it, or passes it to `next`.
    #[inline(always)]
    pub fn send(
        &self,
        record: T,
        stamp: Stamp<'_, K>,
        next: impl FnOnce(T, Stamp<'_, K>) -> Flow,
    ) -> Flow {
        match &self.0 {
            Some(exchange) => Self::cross(exchange, (record, stamp)),
            None => next(record, stamp),
        }
    }

    /// Kept out of the loop of a job that is not parallel. Its one argument is a copy, so that the
    /// record and its stamp can stay in registers there.
    #[cold]
    #[inline(never)]
    fn cross(exchange: &Exchange<'b, T, M>, (record, stamp): (T, Stamp<'_, K>)) -> Flow {
        exchange.send(record, stamp)
    }

    /// See [`Exchange::feed`].
    #[inline(always)]
    pub fn feed(&self, next: impl Next<T, K>) -> Flow {
        self.0.as_ref().map_or(Ok(()), |exchange| exchange.feed(next))
    }
}

impl<'b, F> Optional<LineExchange<'b, F>> {
    /// Leaves a record's line for worker 0, or passes the record to `next`.
    #[inline(always)]
    pub fn send<T, K>(
        &self,
        record: T,
        stamp: Stamp<'_, K>,
        next: impl FnOnce(Either<T, &'b str>, Stamp<'_>) -> Flow,
    ) -> Flow
    where
        F: Fn(&T, &mut String) -> fmt::Result,
    {
        match &self.0 {
            Some(exchange) => exchange.send(record, stamp),
            None => next(Either::Left(record), stamp.unkeyed()),
        }
    }

    /// See [`LineExchange::feed`].
    #[inline(always)]
    pub fn feed<T>(&self, mut next: impl Next<Either<T, &'b str>>) -> Flow {
        let Some(exchange) = &self.0 else { return Ok(()) };
        exchange.feed(|line, stamp: Stamp<'_>| next(Either::Right(line), stamp))
    }
}

/// As [`Port::advances`], in a job that may not be parallel.
#[inline]
pub fn advances(port: Option<Port<'_>>, call: &Call<'_>, node: usize) -> bool {
    port.is_none_or(|port| port.advances(call, node))
}

/// As [`Port::watermark`].
#[inline]
pub fn announced_watermark(port: Option<Port<'_>>) -> i64 {
    port.map_or(BEGINNING, Port::watermark)
}

/// As [`Port::next_source`].
#[inline]
pub fn next_source(port: Option<Port<'_>>, call: &Call<'_>) -> Flow<Option<usize>> {
    port.map_or(Ok(None), |port| port.next_source(call))
}
