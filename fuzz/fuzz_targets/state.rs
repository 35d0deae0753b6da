//! See [`gpusolve_fuzz::state`].
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| gpusolve_fuzz::state(data));
