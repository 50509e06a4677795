//! Key groups, the unit of routing and of saving, and the hash that picks a key's group.
//!
//! Checkpoints depend on both, so neither may change. `docs/checkpoint-format.md` specifies them.

use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

const GROUPS: u32 = 1 << 16;

/// A range of key groups.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Groups {
    pub start: u32,
    pub end: u32,
}

impl Groups {
    pub const ALL: Self = Self { start: 0, end: GROUPS };
    pub const NONE: Self = Self { start: 0, end: 0 };

    /// Those that one worker of so many owns.
    pub fn of_worker(worker: usize, workers: usize) -> Self {
        let first = |worker: usize| (worker * GROUPS as usize).div_ceil(workers) as u32;
        Self { start: first(worker), end: first(worker + 1) }
    }

    #[inline]
    pub fn contains(self, group: u16) -> bool {
        (self.start..self.end).contains(&group.into())
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start.max(other.start) < self.end.min(other.end)
    }
}

#[inline(always)]
pub(crate) fn group_of(route: u64) -> u16 {
    (route >> 48) as u16
}

/// The worker, of so many, that owns the key with this route.
#[inline(always)]
pub(crate) fn owner(route: u64, workers: usize) -> usize {
    usize::from(group_of(route)) * workers / GROUPS as usize
}

/// A hash that is the same in every process and every release.
#[inline(always)]
pub(crate) fn route_of(key: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = KeyHasher::default();
    key.hash(&mut hasher);
    hasher.finish()
}

/// Takes every integer as 64 bits, so that a key's type may be widened.
#[derive(Default)]
struct KeyHasher(u64);

macro_rules! widened {
    ($($write:ident $integer:ty),*) => {$(
        #[inline(always)]
        fn $write(&mut self, value: $integer) {
            self.write_u64(value as u64);
        }
    )*};
}

impl Hasher for KeyHasher {
    #[inline(always)]
    fn write_u64(&mut self, word: u64) {
        let product = u128::from(self.0 ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
        self.0 = (product >> 64) as u64 ^ product as u64;
    }

    widened!(write_u8 u8, write_u16 u16, write_u32 u32, write_usize usize);
    widened!(write_i8 i8, write_i16 i16, write_i32 i32, write_i64 i64, write_isize isize);

    #[inline(always)]
    fn write_u128(&mut self, value: u128) {
        self.write_u64(value as u64);
        self.write_u64((value >> 64) as u64);
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (whole, rest) = bytes.as_chunks();
        whole.iter().for_each(|chunk| self.write_u128(u128::from_le_bytes(*chunk)));
        let mut last = [0; 16];
        last[..rest.len()].copy_from_slice(rest);
        last[15] = rest.len() as u8;
        self.write_u128(u128::from_le_bytes(last));
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::{Groups, group_of, owner, route_of};
    use crate::state::{Routed, Text};

    #[test]
    fn every_key_is_in_the_groups_of_its_owner_and_the_owners_get_equal_shares() {
        for workers in [1, 2, 3, 7, 100] {
            let mut keys = vec![0; workers];
            for route in
                (0..50_000u64).flat_map(|n| [route_of(&(n << 10)), route_of(&n.to_string())])
            {
                let owner = owner(route, workers);
                assert!(Groups::of_worker(owner, workers).contains(group_of(route)));
                keys[owner] += workers;
            }
            assert!(keys.iter().all(|share| (85_000..115_000).contains(share)), "{keys:?}");
        }
    }

    #[test]
    fn the_hash_is_the_documented_one() {
        assert_eq!(route_of(&7u8), route_of(&7i64));
        for text in (0..40).map(|length| "k".repeat(length)) {
            let key: Text = crate::cbor::from_slice(&crate::cbor::to_vec(&text).unwrap()).unwrap();
            assert_eq!(key.route(), route_of(&text));
        }
        assert_eq!([route_of(&7), route_of("key")], [0x807f_0b3f_c4ed_b268, 0xabd9_f40b_5b99_a20c]);
    }
}
