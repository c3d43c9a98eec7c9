//! Runs every fuzz target on seeded random bytes. `scripts/fuzz` runs them guided by coverage.

mod source;
mod targets;

use std::panic::catch_unwind;

#[test]
fn random_bytes_break_no_target() {
    for seed in 0..3000 {
        let mut bytes = [0; 512];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        assert!(catch_unwind(|| targets::run(&bytes)).is_ok(), "the bytes of seed {seed} fail");
    }
}
