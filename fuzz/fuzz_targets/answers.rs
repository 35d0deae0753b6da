//! See [`gpusolve_fuzz::answers`].
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| gpusolve_fuzz::answers(data));
