//! SHA-256 with one stream in each 32-bit lane of a vector: the body that AVX2 and AVX-512 share.

/// Defines `fn rounds(states, lanes)` for `$lanes` streams. It is a macro, not a generic function,
/// because only a function with the right `target_feature` may use the instructions safely. The
/// caller's module supplies `Vector`, `splat`, `add`, `xor`, `choose`, `majority`, `rotate!`,
/// `shift!`, and `load`, which turns one block of each lane into sixteen vectors of words.
macro_rules! define_rounds {
    ($features:literal, $register:ident, $lanes:literal) => {
        $crate::cpu::fence::define_fence!($features, Vector, $register);

        $crate::cpu::wide::operations! { $features,
            fn big_sigma0(x: Vector) { xor(rotate!(x, 2), rotate!(x, 13), rotate!(x, 22)) }
            fn big_sigma1(x: Vector) { xor(rotate!(x, 6), rotate!(x, 11), rotate!(x, 25)) }
            fn small_sigma0(x: Vector) { xor(rotate!(x, 7), rotate!(x, 18), shift!(x, 3)) }
            fn small_sigma1(x: Vector) { xor(rotate!(x, 17), rotate!(x, 19), shift!(x, 10)) }
        }

        #[target_feature(enable = $features)]
        fn rounds(states: &mut [State], lanes: &[&[Block]]) {
            let (used, count) = (states.len(), lanes[0].len());
            // Spare lanes repeat the used ones, and their results are dropped.
            let lanes: [&[Block]; $lanes] = std::array::from_fn(|i| &lanes[i % used][..count]);
            let mut state: [Vector; 8] = std::array::from_fn(|word| {
                bytemuck::cast::<[u32; $lanes], _>(std::array::from_fn(|i| states[i % used][word]))
            });

            for block in 0..count {
                $crate::cpu::prefetch::ahead_of(&lanes, block);
                let mut w = load(&lanes, block);
                let mut s = state;
                $crate::cpu::wide::sixteen_rounds!(s, w, 0);
                $crate::cpu::wide::sixteen_rounds!(s, w, 16);
                $crate::cpu::wide::sixteen_rounds!(s, w, 32);
                $crate::cpu::wide::sixteen_rounds!(s, w, 48);
                for word in 0..8 {
                    state[word] = add(state[word], s[word]);
                }
            }

            let words: [[u32; $lanes]; 8] = bytemuck::cast(state);
            for (lane, state) in states.iter_mut().enumerate() {
                *state = words.map(|word| word[lane]);
            }
        }
    };
}

/// Written out in full, so that every index is a constant and the words stay in registers.
macro_rules! sixteen_rounds {
    ($s:ident, $w:ident, $first:literal) => {
        $crate::cpu::wide::sixteen_rounds!($s, $w, $first, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($s:ident, $w:ident, $first:literal, $($i:literal)*) => {$(
        let [a, b, c, d, e, f, g, h] = $s;
        let constant = splat($crate::sha256::ROUND_CONSTANTS[$first + $i]);
        let input = fence(add(h, fence(add($w[$i], constant))));
        // The sigmas are ready last, so each is added last, at the price of one more addition.
        let (early, sigma) = (fence(add(input, choose(e, f, g))), big_sigma1(e));
        let next_e = fence(add(fence(add(early, d)), sigma));
        let t1 = fence(add(early, sigma));
        let next_a = fence(add(fence(add(t1, majority(a, b, c))), big_sigma0(a)));
        $s = [next_a, a, b, c, next_e, e, f, g];
        // The word for sixteen rounds on, which fills the cycles that this round leaves idle.
        if $first < 48 {
            let sum = add(add($w[$i], small_sigma0($w[($i + 1) % 16])), $w[($i + 9) % 16]);
            $w[$i] = fence(add(sum, small_sigma1($w[($i + 14) % 16])));
        }
    )*};
}

/// Defines small functions that return a `Vector` and may use `$features`.
macro_rules! operations {
    ($features:literal, $(fn $name:ident($($argument:ident: $type:ty),*) $body:block)*) => {$(
        #[inline]
        #[target_feature(enable = $features)]
        fn $name($($argument: $type),*) -> Vector $body
    )*};
}

pub(super) use {define_rounds, operations, sixteen_rounds};
