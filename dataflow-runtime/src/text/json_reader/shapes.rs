//! Predicts the keys of a struct's objects from those before, and skips the members that it ignores.

use std::any::type_name;
use std::cell::Cell;

use dataflow_core::record::is_derived;
use serde::de::value::BorrowedStrDeserializer;
use serde::de::{Deserialize, DeserializeSeed, MapAccess};
use serde_json::{Error, Result};
use wide::u8x16;

use super::cursor::AHEAD;
use super::deserializer::{Name, Values};
use super::items::Key;

/// With more, the search for a key that is not known would pass too many slots.
const MAX_KEYS: usize = 160;

/// These two of a shape's keys stand for the opening brace, and for any key that is not known.
const BRACE: u8 = 0;
const UNKNOWN: u8 = 1;

/// The keys that one struct has met.
pub(super) struct Shape {
    /// The name of the struct's visitor, and its fields. They are compared by address.
    owner: (Name, &'static [Name]),
    /// What a visitor that serde has not derived does with a key is not known, so it gets them all.
    is_derived: bool,
    /// There is room for any index, so none is checked.
    keys: Box<[KnownKey; 256]>,
    count: usize,
    /// The index of a key by its [`hash`], for when the keys come in another order. It is probed
    /// linearly, and has fewer keys than slots.
    by_hash: [u8; 256],
}

#[derive(Clone)]
struct KnownKey {
    /// Its text, from the end of the value or the brace before it up to its own value.
    text: [u8x16; 2],
    /// The bits of the bytes of `text` that count.
    mask: [u16; 2],
    length: u16,
    /// The index of the key that has last followed it.
    next: Cell<u8>,
    /// `None` if the struct ignores it.
    field: Option<Name>,
    /// Whether a string follows that the struct ignores. `text` then has its quote too.
    has_ignored_string: bool,
}

impl KnownKey {
    fn new(text: &[u8; AHEAD], length: usize, field: Option<Name>) -> Self {
        let has_ignored_string = field.is_none() && text.get(length) == Some(&b'"');
        let compared = length + usize::from(has_ignored_string);
        Self {
            text: [0, 1].map(|at| u8x16::from_array(text.as_chunks().0[at])),
            mask: [0, 16].map(|shift| (u32::MAX >> (AHEAD - compared) >> shift) as u16),
            length: length as u16,
            next: Cell::new(UNKNOWN),
            field,
            has_ignored_string,
        }
    }

    #[inline(always)]
    fn starts(&self, bytes: &[u8; AHEAD]) -> bool {
        let same = |at: usize| {
            u8x16::from_array(bytes.as_chunks().0[at]).simd_eq(self.text[at]).to_bitmask()
        };
        !same(0) as u16 & self.mask[0] == 0
            && (self.mask[1] == 0 || !same(1) as u16 & self.mask[1] == 0)
    }
}

impl Shape {
    /// Where `shapes` has the shape of the visitor `V`, if serde has derived that visitor.
    #[inline(always)]
    pub fn find<V>(shapes: &mut Vec<Self>, fields: &'static [Name]) -> Option<usize> {
        let visitor = type_name::<V>();
        let is_own =
            |it: &Self| std::ptr::eq(it.owner.0, visitor) && std::ptr::eq(it.owner.1, fields);
        let index = shapes
            .iter()
            .position(is_own)
            .unwrap_or_else(|| Self::add(shapes, (visitor, fields), is_derived::<V>));
        shapes[index].is_derived.then_some(index)
    }

    #[cold]
    fn add(
        shapes: &mut Vec<Self>,
        owner: (Name, &'static [Name]),
        is_derived: fn() -> bool,
    ) -> usize {
        // No text has this byte.
        let keys = Box::new(std::array::repeat(KnownKey::new(&[0xff; AHEAD], 1, None)));
        let count = usize::from(UNKNOWN) + 1;
        shapes.push(Self { owner, is_derived: is_derived(), keys, count, by_hash: [0; 256] });
        shapes.len() - 1
    }

    /// The index of the key that starts `ahead`, if it is known. It is from now on expected after `last`.
    #[inline(always)]
    fn search(&self, ahead: &[u8; AHEAD], length: usize, last: &KnownKey) -> Option<u8> {
        let mut slot = hash(ahead, length)?;
        while let index @ 1.. = self.by_hash[usize::from(slot)] {
            if self.keys[usize::from(index)].starts(ahead) {
                last.next.set(index);
                return Some(index);
            }
            slot = slot.wrapping_add(1);
        }
        None
    }
}

/// The members of an object that a derived struct reads.
pub(super) struct Members<'v, 'de, 'i> {
    values: &'v mut Values<'de, 'i>,
    shape: usize,
    /// The index of the last key.
    last: u8,
    /// Where the text starts of a key that was not known, until its value is asked for.
    unknown: Option<usize>,
}

enum Found {
    /// The cursor is at its value.
    Field(Name),
    /// With the start of its text. The cursor is at its quote.
    UnknownKey(usize),
    End,
}

impl<'v, 'de, 'i> Members<'v, 'de, 'i> {
    /// `values` has passed the opening brace.
    #[inline(always)]
    pub fn new(values: &'v mut Values<'de, 'i>, shape: usize) -> Self {
        Self { values, shape, last: BRACE, unknown: None }
    }

    /// Passes the members that are known to be ignored.
    #[inline(always)]
    fn find(&mut self) -> Option<Found> {
        let (mut cursor, shape) = (self.values.cursor, &self.values.shapes[self.shape]);
        let mut last = &shape.keys[usize::from(self.last)];
        let found = loop {
            let (start, ahead, mut index) = (cursor.at, cursor.ahead(), last.next.get());
            if !ahead.is_some_and(|ahead| shape.keys[usize::from(index)].starts(ahead)) {
                std::hint::cold_path();
                // Only a key that has passed these checks after `last` is ever expected after it.
                if !cursor.has_item(b'}', self.last == BRACE) {
                    break Found::End;
                }
                cursor.sees(b'"').then_some(())?;
                let length = cursor.string_end()? - start;
                let Some(known) = ahead.and_then(|ahead| shape.search(ahead, length, last)) else {
                    break Found::UnknownKey(start);
                };
                index = known;
            }
            (self.last, last) = (index, &shape.keys[usize::from(index)]);
            cursor.at = start + usize::from(last.length);
            match last.field {
                _ if last.has_ignored_string => cursor.skip_string()?,
                Some(field) => break Found::Field(field),
                None => cursor.skip()?,
            }
        };
        self.values.cursor.at = cursor.at;
        Some(found)
    }

    #[inline(always)]
    fn value(&mut self) -> Result<&mut Values<'de, 'i>> {
        if let Some(start) = self.unknown.take() {
            self.values.pass(|cursor| cursor.eat(b':'))?;
            self.last = learn(self.values, self.shape, self.last, start).unwrap_or(UNKNOWN);
        }
        Ok(self.values)
    }
}

/// Of the first `length` bytes. A loop over them would end where the processor cannot predict.
#[inline(always)]
fn hash(ahead: &[u8; AHEAD], length: usize) -> Option<u8> {
    let kept = [[u8::MAX; AHEAD], [0; AHEAD]].as_flattened();
    let kept = kept[AHEAD.checked_sub(length)?..].as_chunks().0.iter();
    let words = ahead.as_chunks().0.iter().zip(kept);
    let sum = words.fold(0u64, |sum, (word, kept)| {
        sum.rotate_left(13) ^ u64::from_le_bytes(*word) & u64::from_le_bytes(*kept)
    });
    Some((sum.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8)
}

/// Adds the key that the cursor has just passed, and that the struct has not refused. Returns its index.
#[inline(never)]
fn learn(values: &mut Values<'_, '_>, shape: usize, last: u8, at: usize) -> Option<u8> {
    let (end, shape) = (values.cursor, &mut values.shapes[shape]);
    let index = (shape.count < MAX_KEYS && end.at - at < AHEAD).then_some(shape.count as u8)?;
    let mut start = end;
    start.at = at;
    let ahead = start.ahead()?;
    start.at += ahead.iter().position(|&byte| byte == b'"')?;
    let mut slot = hash(ahead, start.string_end()? - at)?;
    let name = start.plain_string()?;
    let field = shape.owner.1.iter().copied().find(|&field| field == name);
    let length = end.at - at + usize::from(ahead[end.at - at] == b' ');
    shape.keys[shape.count] = KnownKey::new(ahead, length, field);
    shape.count += 1;
    shape.keys[usize::from(last)].next.set(index);
    while shape.by_hash[usize::from(slot)] != 0 {
        slot = slot.wrapping_add(1);
    }
    shape.by_hash[usize::from(slot)] = index;
    Some(index)
}

impl<'de> MapAccess<'de> for Members<'_, 'de, '_> {
    type Error = Error;

    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        match self.find() {
            Some(Found::Field(field)) => {
                seed.deserialize(BorrowedStrDeserializer::new(field)).map(Some)
            }
            Some(Found::UnknownKey(start)) => {
                self.unknown = Some(start);
                seed.deserialize(Key::at(self.values)?).map(Some)
            }
            Some(Found::End) => Ok(None),
            None => self.values.give_up(),
        }
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(self.value()?)
    }

    // These two are as serde's own, but inlined.

    #[inline(always)]
    fn next_key<K: Deserialize<'de>>(&mut self) -> Result<Option<K>> {
        self.next_key_seed(std::marker::PhantomData)
    }

    #[inline(always)]
    fn next_value<V: Deserialize<'de>>(&mut self) -> Result<V> {
        V::deserialize(self.value()?)
    }
}
