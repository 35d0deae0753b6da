//! Up to four streams interleaved on the SHA extensions. One stream leaves the unit idle while it
//! waits for its own last result; the others fill those cycles.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use crate::sha256::{Block, ROUND_CONSTANTS, State};

/// How many blocks ahead to ask for. Those that another core has read are far away, and the rounds
/// fill the window in which the CPU could have seen the load coming.
const PREFETCH: usize = 8;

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

#[target_feature(enable = "sha,sse4.1")]
fn interleave<const N: usize>(states: &mut [State], lanes: &[&[Block]]) {
    let count = lanes[0].len();
    let lanes: [&[Block]; N] = std::array::from_fn(|lane| &lanes[lane][..count]);
    let constants: [__m128i; 16] = bytemuck::cast(ROUND_CONSTANTS);
    let big_endian = _mm_set_epi64x(0x0c0d_0e0f_0809_0a0b, 0x0405_0607_0001_0203);

    // The instructions want the state as two halves, ABEF and CDGH, highest word first.
    let mut halves: [[__m128i; 2]; N] = std::array::from_fn(|lane| {
        let [a, b, c, d, e, f, g, h] = states[lane];
        bytemuck::cast([f, e, b, a, h, g, d, c])
    });

    for block in 0..count {
        let before = halves;
        let mut words = [[_mm_setzero_si128(); 4]; N];
        for lane in 0..N {
            _mm_prefetch::<_MM_HINT_T0>(lanes[lane].as_ptr().wrapping_add(block + PREFETCH).cast());
            let quarters: [__m128i; 4] = bytemuck::cast(lanes[lane][block]);
            for (four, quarter) in words[lane].iter_mut().zip(quarters) {
                *four = _mm_shuffle_epi8(quarter, big_endian);
            }
        }
        macro_rules! four_rounds {
            ($($step:literal)*) => {$(
                for (w, [abef, cdgh]) in words.iter_mut().zip(&mut halves) {
                    let input = fence(_mm_add_epi32(w[$step % 4], constants[$step]));
                    *cdgh = fence(_mm_sha256rnds2_epu32(*cdgh, *abef, input));
                    let input = _mm_shuffle_epi32::<0x0e>(input);
                    *abef = fence(_mm_sha256rnds2_epu32(*abef, *cdgh, input));
                    if $step < 12 {
                        let last = w[($step + 3) % 4];
                        let early = _mm_sha256msg1_epu32(w[$step % 4], w[($step + 1) % 4]);
                        let middle = _mm_alignr_epi8::<4>(last, w[($step + 2) % 4]);
                        let sum = fence(_mm_add_epi32(early, middle));
                        w[$step % 4] = fence(_mm_sha256msg2_epu32(sum, last));
                    }
                }
            )*};
        }
        four_rounds!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);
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
