//! See [`gpusolve_fuzz::address`].
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| gpusolve_fuzz::address(data));
