//! What the docs promise of a stream, whatever its input. That decides which steps may follow it,
//! and how closely it is compared.

use crate::job::Key;

#[derive(Clone, Copy)]
pub struct Promise {
    pub order: Order,
    /// Whether each source's records come in a known order.
    pub orders_each_source: bool,
    /// A bit for each stream that its records come from: an input, a window, a join or a sort.
    pub sources: u64,
    pub watermarks: Watermarks,
    pub lateness: Lateness,
    /// Whether it comes from one input, through no union or join. What the docs leave open is then
    /// still the same in every run.
    pub is_repeatable: bool,
    /// Whether the docs say what its records are. If not, the run on one worker does.
    pub is_modelled: bool,
    pub key: Option<Key>,
    /// Whether there is a `key_by` upstream, after which `process` needs a key.
    pub was_keyed: bool,
}

/// The order that is known, beside that of the model's ranks.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Order {
    None,
    /// That of the records with one key field.
    PerKey,
    Total,
}

/// What is known of a stream's watermark, beside the one that each record came with.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Watermarks {
    /// Nothing, so timers may fire anywhere among the records.
    PerRecord,
    /// The records follow one watermark.
    Single,
    /// It is that of a `timestamps`, so it is also known where it stands when the input ends.
    Stamped,
}

/// How far a record can be behind its own watermark.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Lateness {
    Never,
    /// By less than `MAX_DISORDER`.
    Bounded,
    Unbounded,
}

impl Promise {
    /// That of the input file which is stream `id`.
    pub fn input(id: usize) -> Self {
        Self {
            order: Order::Total,
            orders_each_source: true,
            sources: 1 << id,
            watermarks: Watermarks::Stamped,
            lateness: Lateness::Bounded,
            is_repeatable: true,
            is_modelled: true,
            key: None,
            was_keyed: false,
        }
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            order: Order::None,
            orders_each_source: self.orders_each_source
                && other.orders_each_source
                && self.sources & other.sources == 0,
            sources: self.sources | other.sources,
            watermarks: Watermarks::PerRecord,
            lateness: if self.lateness > other.lateness { self.lateness } else { other.lateness },
            is_repeatable: false,
            is_modelled: self.is_modelled && other.is_modelled,
            key: self.key.filter(|_| self.key == other.key),
            was_keyed: self.was_keyed || other.was_keyed,
        }
    }

    /// For a step whose results the docs settle only if `is_known`. `None` if nothing settles them.
    pub fn needs(self, is_known: bool) -> Option<Self> {
        (is_known || self.is_repeatable)
            .then_some(Self { is_modelled: self.is_modelled && is_known, ..self })
    }

    /// For a step that sees the order of each key's records.
    pub fn needs_order(self) -> Option<Self> {
        self.needs(self.orders_each_key())
    }

    pub fn orders_each_key(self) -> bool {
        let is_by_field = matches!(self.key, Some(Key::Number | Key::Text));
        self.order >= if is_by_field { Order::PerKey } else { Order::Total }
    }

    pub fn has_one_source(self) -> bool {
        self.sources.count_ones() == 1
    }

    /// The order of results that are emitted as time passes: that among keys is not promised.
    pub fn firing_order(self) -> Order {
        if matches!(self.key, None | Some(Key::Unit)) { Order::Total } else { Order::PerKey }
    }

    /// The order of results that are emitted as records arrive.
    pub fn arrival_order(self) -> Order {
        if self.order == Order::Total { Order::Total } else { self.firing_order() }
    }

    /// After a step that uses the key up, and keeps each record's source.
    pub fn unkeyed(self, order: Order) -> Self {
        let orders_each_source = order == Order::Total && self.has_one_source();
        Self { order, orders_each_source, key: None, ..self }
    }

    /// The results of the window, join or sort that is stream `id`. They are a source of their own.
    pub fn results(self, id: usize, order: Order) -> Self {
        let (watermarks, lateness) = (Watermarks::Single, Lateness::Never);
        Self { sources: 1 << id, watermarks, lateness, ..self }.unkeyed(order)
    }

    /// With watermarks that are known no better than `limit`.
    pub fn at_most(self, limit: Watermarks) -> Self {
        if self.watermarks > limit { Self { watermarks: limit, ..self } } else { self }
    }

    /// The late records of a step with this input.
    pub fn late(self) -> Self {
        Self { key: None, watermarks: Watermarks::PerRecord, ..self }
    }
}
