//! Puts a record together from its columns, by their levels.

use serde::de::{
    DeserializeSeed, Deserializer, Error as _, IntoDeserializer, MapAccess, SeqAccess, Unexpected,
    Visitor,
};
use serde::forward_to_deserialize_any;

use super::columns::Column;
use super::direct::{Direct, scalar_methods};
use super::error::Error;
use super::leaf::Wanted;
use super::schema::{Kind, Layout, Node};

type Outcome<T> = Result<T, Error>;

/// How far each column of a batch has been read.
pub(super) struct Cursors<'de> {
    columns: &'de [Column],
    layout: &'de Layout,
    /// For each column, the index of its next levels and of its next value.
    next: Vec<(usize, usize)>,
    /// The same as of the start of some earlier row, and that row's index.
    mark: (Vec<(usize, usize)>, usize),
}

impl<'de> Cursors<'de> {
    pub fn new(columns: &'de [Column], layout: &'de Layout) -> Self {
        let next = vec![(0, 0); columns.len()];
        Self { columns, layout, mark: (next.clone(), 0), next }
    }

    /// Goes to the start of this row of the batch, which is not before the last one that it went to.
    #[cold]
    pub fn go_to(&mut self, row: usize) {
        self.next.clone_from(&self.mark.0);
        (self.mark.1..row).for_each(|_| self.skip(&self.layout.root));
        self.mark = (self.next.clone(), row);
    }

    #[inline]
    fn definition(&self, column: usize) -> i16 {
        self.columns[column].definitions.get(self.next[column].0).copied().unwrap_or(0)
    }

    #[inline]
    fn repetition(&self, column: usize) -> i16 {
        self.columns[column].repetitions.get(self.next[column].0).copied().unwrap_or(0)
    }

    #[inline]
    fn is_null(&self, node: &Node) -> bool {
        node.definition > 0 && self.definition(node.columns.start) < node.definition
    }

    fn skip(&mut self, node: &Node) {
        for column in node.columns.clone() {
            loop {
                let has_value = self.definition(column) == self.layout.defined_at[column];
                let (levels, values) = self.next[column];
                self.next[column] = (levels + 1, values + usize::from(has_value));
                if self.repetition(column) <= node.depth {
                    break;
                }
            }
        }
    }
}

/// The next value of `node`. Reading it moves all of its columns past it, even if that fails: a type
/// may swallow the error, and go on to the next value.
pub(super) struct Value<'c, 'de> {
    pub node: &'de Node,
    pub cursors: &'c mut Cursors<'de>,
}

impl<'de> Value<'_, 'de> {
    /// Passes the value if it is one of a column, and `convert` takes it.
    #[inline(always)]
    fn take<T>(&mut self, convert: impl FnOnce(Direct<'de>, usize) -> Option<T>) -> Option<T> {
        let Kind::Leaf(leaf) = &self.node.kind else { return None };
        let index = self.node.columns.start;
        let (column, next) = (&self.cursors.columns[index], &mut self.cursors.next[index]);
        if column.definitions.get(next.0).is_some_and(|&level| level < self.node.definition) {
            return None;
        }
        convert(Direct::of(*leaf, &column.values), next.1)
            .inspect(|_| *next = (next.0 + 1, next.1 + 1))
    }

    #[inline(never)]
    fn visit<V: Visitor<'de>>(self, wanted: Wanted, visitor: V) -> Outcome<V::Value> {
        let Self { node, cursors } = self;
        let outcome = match &node.kind {
            _ if cursors.is_null(node) => {
                cursors.skip(node);
                visitor.visit_unit()
            }
            Kind::Leaf(leaf) => {
                let (column, next) =
                    (&cursors.columns[node.columns.start], &mut cursors.next[node.columns.start]);
                let value = (&column.values, next.1);
                *next = (next.0 + 1, next.1 + 1);
                leaf.visit(value, wanted, visitor)
            }
            Kind::Struct(fields) => {
                let mut access = Fields { fields, cursors };
                let value = match wanted {
                    Wanted::Sequence => visitor.visit_seq(&mut access),
                    _ => visitor.visit_map(&mut access),
                };
                all_taken(value, access.skip_rest())
            }
            Kind::List(item) | Kind::Map(item) => {
                // An empty list has one entry, whose definition level is the list's own.
                let has_more = cursors.definition(node.columns.start) > node.definition;
                if !has_more {
                    cursors.skip(node);
                }
                let mut access = Items { item, cursors, has_more, is_after_key: false };
                let value = match node.kind {
                    Kind::Map(_) if wanted != Wanted::Sequence => visitor.visit_map(&mut access),
                    _ => visitor.visit_seq(&mut access),
                };
                all_taken(value, access.skip_rest())
            }
        };
        outcome.map_err(|error| error.within(node))
    }

    #[cold]
    fn refuse<V: Visitor<'de>>(self, found: Unexpected<'_>, visitor: V) -> Outcome<V::Value> {
        self.cursors.skip(self.node);
        Err(Error::invalid_type(found, &visitor).within(self.node))
    }

    /// A row of one column can be read as that column's value.
    #[inline]
    fn or_only_column(self) -> Self {
        match self.node.fields() {
            [only] if self.node.path.is_empty() => Self { node: only, ..self },
            _ => self,
        }
    }
}

fn all_taken<T>(value: Outcome<T>, has_skipped: bool) -> Outcome<T> {
    if has_skipped { value.and(Err(Error::custom("there are too many values"))) } else { value }
}

macro_rules! scalars {
    ($($wanted:ident, $convert:ident, $visit:ident: $($method:ident)*;)*) => {$($(
        #[inline(always)]
        fn $method<V: Visitor<'de>>(mut self, visitor: V) -> Outcome<V::Value> {
            match self.take(Direct::$convert) {
                Some(value) => visitor.$visit(value).map_err(|error: Error| error.within(self.node)),
                None => {
                    std::hint::cold_path();
                    self.or_only_column().visit(Wanted::$wanted, visitor)
                }
            }
        }
    )*)*};
}

impl<'de> Deserializer<'de> for Value<'_, 'de> {
    type Error = Error;

    scalar_methods!(scalars);

    forward_to_deserialize_any!(unit unit_struct map identifier);

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.visit(Wanted::Any, visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        let only = self
            .node
            .fields()
            .first()
            .filter(|_| self.node.path.is_empty() && self.node.fields().len() == 1);
        if !self.cursors.is_null(only.unwrap_or(self.node)) {
            return visitor.visit_some(self);
        }
        self.cursors.skip(self.node);
        visitor.visit_none()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Outcome<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        match self.node.fields() {
            [Node { kind: Kind::List(_), .. }] => {
                self.or_only_column().visit(Wanted::Sequence, visitor)
            }
            _ => self.visit(Wanted::Sequence, visitor),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Outcome<V::Value> {
        if matches!(&self.node.kind, Kind::Struct(fields) if fields.len() != length) {
            return self.refuse(Unexpected::Map, visitor);
        }
        self.visit(Wanted::Sequence, visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &str,
        length: usize,
        visitor: V,
    ) -> Outcome<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    #[inline(always)]
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &str,
        _: &[&str],
        visitor: V,
    ) -> Outcome<V::Value> {
        match &self.node.kind {
            _ if name == "SystemTime" => self.or_only_column().visit(Wanted::SystemTime, visitor),
            Kind::Struct(fields) if self.node.definition == 0 => {
                let mut access = Fields { fields, cursors: self.cursors };
                let mut value = visitor.visit_map(&mut access);
                if value.is_err() || !access.fields.is_empty() {
                    value = all_taken(value, access.skip_rest())
                        .map_err(|error| error.within(self.node));
                }
                value
            }
            // A derived struct would take the items as its fields.
            Kind::List(_) => self.refuse(Unexpected::Seq, visitor),
            _ => self.visit(Wanted::Any, visitor),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Outcome<V::Value> {
        self.or_only_column().visit(Wanted::Enum, visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Outcome<V::Value> {
        self.cursors.skip(self.node);
        visitor.visit_unit()
    }
}

/// The fields of a struct that have not been read.
struct Fields<'c, 'de> {
    fields: &'de [Node],
    cursors: &'c mut Cursors<'de>,
}

impl Fields<'_, '_> {
    /// Passes them. Returns whether there were any.
    fn skip_rest(self) -> bool {
        self.fields.iter().for_each(|field| self.cursors.skip(field));
        !self.fields.is_empty()
    }
}

impl<'de> SeqAccess<'de> for Fields<'_, 'de> {
    type Error = Error;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        self.fields.split_off_first().map(|node| read(seed, node, self.cursors)).transpose()
    }
}

impl<'de> MapAccess<'de> for Fields<'_, 'de> {
    type Error = Error;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        self.fields
            .first()
            .map(|node| seed.deserialize(node.name.as_str().into_deserializer()))
            .transpose()
    }

    #[inline]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        self.next_element_seed(seed)?.ok_or_else(|| Error::custom("a value has no key"))
    }
}

/// The items of a list, or the entries of a map.
struct Items<'c, 'de> {
    item: &'de Node,
    cursors: &'c mut Cursors<'de>,
    has_more: bool,
    /// Whether an entry's key has been read, and its value has not.
    is_after_key: bool,
}

impl<'de> Items<'_, 'de> {
    /// Reads `node`, which ends an item.
    fn last<S: DeserializeSeed<'de>>(&mut self, seed: S, node: &'de Node) -> Outcome<S::Value> {
        let value = read(seed, node, self.cursors);
        self.end_item();
        value
    }

    #[inline]
    fn end_item(&mut self) {
        self.has_more = self.cursors.repetition(self.item.columns.start) == self.item.depth;
        self.is_after_key = false;
    }

    /// Passes the value of a key that has been read, if there is one.
    #[inline]
    fn skip_value(&mut self) {
        if self.is_after_key {
            self.cursors.skip(&self.item.fields()[1]);
            self.end_item();
        }
    }

    /// Passes the items that have not been read. Returns whether there were any.
    fn skip_rest(mut self) -> bool {
        let has_any = self.has_more;
        self.skip_value();
        while self.has_more {
            self.cursors.skip(self.item);
            self.end_item();
        }
        has_any
    }
}

impl<'de> SeqAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        self.has_more.then(|| self.last(seed, self.item)).transpose()
    }
}

impl<'de> MapAccess<'de> for Items<'_, 'de> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<Option<S::Value>> {
        self.skip_value();
        self.is_after_key = self.has_more;
        self.has_more.then(|| read(seed, &self.item.fields()[0], self.cursors)).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Outcome<S::Value> {
        self.last(seed, &self.item.fields()[1])
    }
}

/// A type may refuse a value after it has read it, as one that parses text does.
#[inline]
fn read<'de, S: DeserializeSeed<'de>>(
    seed: S,
    node: &'de Node,
    cursors: &mut Cursors<'de>,
) -> Outcome<S::Value> {
    seed.deserialize(Value { node, cursors }).map_err(|error| error.within(node))
}
