//! AVX2 and AVX-512.
//!
//! An instruction is sound if the processor has it. Only [`detect`] makes an [`Avx2`] or an
//! [`Avx512`], once it has found all the features that are used with it. Each load or store
//! covers exactly one array of 64 bytes.
#![allow(unsafe_code, reason = "these instructions are chosen at run time")]

use std::arch::x86_64::*;

use super::{BLOCK, Scan, Vectors};

#[derive(Clone, Copy)]
pub enum Level {
    Avx2(Avx2),
    Avx512(Avx512),
}

#[derive(Clone, Copy)]
pub struct Avx2(());

#[derive(Clone, Copy)]
pub struct Avx512(());

/// The widest first.
pub fn detect() -> impl Iterator<Item = Level> {
    let has_avx2 = is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("pclmulqdq")
        && is_x86_feature_detected!("popcnt");
    let avx2 = has_avx2.then_some(Avx2(()));
    let has_avx512 = is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vbmi2");
    let avx512 = (has_avx2 && has_avx512).then_some(Avx512(()));
    avx512.map(Level::Avx512).into_iter().chain(avx2.map(Level::Avx2))
}

impl Level {
    #[inline(always)]
    pub fn run<S: Scan>(self, scan: S) -> S::Output {
        #[target_feature(enable = "avx2,bmi1,bmi2,pclmulqdq,popcnt")]
        fn with_avx2<S: Scan>(scan: S, vectors: Avx2) -> S::Output {
            scan.run(vectors)
        }

        #[target_feature(enable = "avx512bw,avx512vbmi2,bmi1,bmi2,pclmulqdq,popcnt")]
        fn with_avx512<S: Scan>(scan: S, vectors: Avx512) -> S::Output {
            scan.run(vectors)
        }

        // SAFETY: see the top of this file, here and below.
        unsafe {
            match self {
                Self::Avx2(vectors) => with_avx2(scan, vectors),
                Self::Avx512(vectors) => with_avx512(scan, vectors),
            }
        }
    }
}

impl Avx2 {
    #[inline(always)]
    fn halves(self, block: &[u8; BLOCK]) -> [__m256i; 2] {
        unsafe { block.as_ptr().cast::<[__m256i; 2]>().read_unaligned() }
    }

    #[inline(always)]
    fn mask(self, low: __m256i, high: __m256i) -> u64 {
        let (low, high) = unsafe { (_mm256_movemask_epi8(low), _mm256_movemask_epi8(high)) };
        u64::from(low as u32) | u64::from(high as u32) << 32
    }
}

impl Vectors for Avx2 {
    #[inline(always)]
    fn equal(self, block: &[u8; BLOCK], byte: u8) -> u64 {
        let [first, second] = self.halves(block);
        unsafe {
            let byte = _mm256_set1_epi8(byte as i8);
            self.mask(_mm256_cmpeq_epi8(first, byte), _mm256_cmpeq_epi8(second, byte))
        }
    }

    #[inline(always)]
    fn below(self, block: &[u8; BLOCK], limit: u8) -> u64 {
        let [first, second] = self.halves(block);
        unsafe {
            let most = _mm256_set1_epi8((limit - 1) as i8);
            self.mask(
                _mm256_cmpeq_epi8(_mm256_min_epu8(first, most), first),
                _mm256_cmpeq_epi8(_mm256_min_epu8(second, most), second),
            )
        }
    }

    /// A product without carries adds each bit to all those above it.
    #[inline(always)]
    fn parity(self, mask: u64) -> u64 {
        unsafe {
            let product = _mm_clmulepi64_si128::<0>(_mm_cvtsi64_si128(mask as i64), _mm_set1_epi8(-1));
            _mm_cvtsi128_si64(product) as u64
        }
    }
}

impl Vectors for Avx512 {
    #[inline(always)]
    fn equal(self, block: &[u8; BLOCK], byte: u8) -> u64 {
        unsafe { _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(block.as_ptr().cast()), _mm512_set1_epi8(byte as i8)) }
    }

    #[inline(always)]
    fn below(self, block: &[u8; BLOCK], limit: u8) -> u64 {
        unsafe { _mm512_cmplt_epu8_mask(_mm512_loadu_si512(block.as_ptr().cast()), _mm512_set1_epi8(limit as i8)) }
    }

    #[inline(always)]
    fn parity(self, mask: u64) -> u64 {
        Avx2(()).parity(mask)
    }

    #[inline(always)]
    fn list(self, mask: u64, usual: usize, base: u16, out: &mut [u16; BLOCK]) {
        // A sparse list hardly moves on, so a wide store that spans two pages would stall many times.
        if usual == 1 && mask.count_ones() <= 1 {
            return out[0] = base + mask.trailing_zeros() as u16;
        }
        let (all, halves): ([u8; BLOCK], _) = (std::array::from_fn(|at| at as u8), out.as_chunks_mut::<32>().0);
        unsafe {
            let indices = _mm512_maskz_compress_epi8(mask, _mm512_loadu_si512(all.as_ptr().cast()));
            let base = _mm512_set1_epi16(base as i16);
            let first = _mm512_cvtepu8_epi16(_mm512_castsi512_si256(indices));
            _mm512_storeu_si512(halves[0].as_mut_ptr().cast(), _mm512_add_epi16(first, base));
            if mask.count_ones() > 32 {
                let second = _mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64::<1>(indices));
                _mm512_storeu_si512(halves[1].as_mut_ptr().cast(), _mm512_add_epi16(second, base));
            }
        }
    }
}
