//! Up to four streams interleaved on the SHA extensions. One stream leaves the unit idle while it
//! waits for its own last result; the others fill those cycles.
#![allow(unsafe_code)]

use std::arch::asm;
use std::arch::x86_64::*;

use crate::sha256::{Block, ROUND_CONSTANTS, State};

pub fn supported() -> bool {
    is_x86_feature_detected!("sha") && is_x86_feature_detected!("sse4.1")
}

/// Advances each state over its lane of blocks. The lanes are equally long.
pub fn compress(states: &mut [State], lanes: &[&[Block]]) {
    assert!(supported());
    // SAFETY: the CPU has the instructions that `interleave` is compiled for.
    unsafe {
        match states.len() {
            1 => interleave::<1>(states, lanes),
            2 => interleave::<2>(states, lanes),
            3 => interleave::<3>(states, lanes),
            4 => interleave::<4>(states, lanes),
            width => unreachable!("{width} SHA-NI lanes"),
        }
    }
}

super::fence::define_fence!("sha,sse4.1", __m128i, xmm_reg);

/// There are 16 vector registers, and each lane gets three: two for its state and one for the
/// newest four words of its message schedule. The older words stay in memory, where the
/// instructions can take them as operands.
#[target_feature(enable = "sha,sse4.1")]
fn interleave<const N: usize>(states: &mut [State], lanes: &[&[Block]]) {
    let count = lanes[0].len();
    let lanes: [&[Block]; N] = std::array::from_fn(|lane| &lanes[lane][..count]);
    let constants: [__m128i; 16] = bytemuck::cast(ROUND_CONSTANTS);
    let constants = std::hint::black_box(&constants);
    let big_endian = _mm_set_epi64x(0x0c0d_0e0f_0809_0a0b, 0x0405_0607_0001_0203);

    // The instructions want the state as two halves, ABEF and CDGH, highest word first.
    let mut halves: [[__m128i; 2]; N] = std::array::from_fn(|lane| {
        let [a, b, c, d, e, f, g, h] = states[lane];
        bytemuck::cast([f, e, b, a, h, g, d, c])
    });
    let mut schedules = [[_mm_setzero_si128(); 16]; N];

    for block in 0..count {
        let before = halves;
        let load = |lane: usize, quarter: usize| {
            let bytes = &lanes[lane][block][quarter * 16..][..16];
            _mm_shuffle_epi8(bytemuck::pod_read_unaligned(bytes), big_endian)
        };
        super::prefetch::ahead_of(&lanes, block);
        let mut newest = [_mm_setzero_si128(); N];
        for (lane, words) in newest.iter_mut().enumerate() {
            *words = load(lane, 0);
        }
        // Both steps and lanes are written out, since the compiler unrolls neither reliably.
        macro_rules! steps {
            ($($step:literal)*) => {$(
                keep_in_memory(&mut schedules);
                four_rounds!($step, 0 1 2 3);
            )*};
        }
        macro_rules! four_rounds {
            ($step:literal, $($lane:literal)*) => {$(
                if let Some([abef, cdgh]) = halves.get_mut($lane) {
                    let (words, older) = (newest[$lane], &mut schedules[$lane]);
                    let input = fence(_mm_add_epi32(words, constants[$step]));
                    *cdgh = fence(_mm_sha256rnds2_epu32(*cdgh, *abef, input));
                    let input = _mm_shuffle_epi32::<0x0e>(input);
                    *abef = fence(_mm_sha256rnds2_epu32(*abef, *cdgh, input));
                    if $step < 14 {
                        older[$step] = words;
                    }
                    if let Some(next) = newest.get_mut($lane).filter(|_| $step < 15) {
                        *next = match older[..$step].last_chunk() {
                            None => load($lane, $step + 1),
                            Some(&[first, second, third]) => {
                                let early = _mm_sha256msg1_epu32(first, second);
                                let sum = _mm_add_epi32(early, _mm_alignr_epi8::<4>(words, third));
                                fence(_mm_sha256msg2_epu32(fence(sum), words))
                            }
                        };
                    }
                }
            )*};
        }
        steps!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
        for lane in 0..N {
            for half in 0..2 {
                halves[lane][half] = _mm_add_epi32(halves[lane][half], before[lane][half]);
            }
        }
    }

    for (state, halves) in states.iter_mut().zip(halves) {
        let [f, e, b, a, h, g, d, c]: State = bytemuck::cast(halves);
        *state = [a, b, c, d, e, f, g, h];
    }
}

/// Emits no instruction, but makes the compiler assume that `value` is read and written here.
#[inline]
fn keep_in_memory<T>(value: &mut T) {
    // SAFETY: the assembly is only a comment.
    unsafe { asm!("/* {} */", in(reg) value, options(nostack, preserves_flags)) };
}
