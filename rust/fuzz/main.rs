#![no_main]

#[path = "../core/tests/fuzz/source.rs"]
mod source;
#[path = "../core/tests/fuzz/targets.rs"]
mod targets;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| targets::run(bytes));
