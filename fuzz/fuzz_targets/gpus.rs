//! See [`gpusolve_fuzz::gpus`].
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| gpusolve_fuzz::gpus(data));
