mod sources;

/// The same cases on every run.
#[allow(dead_code)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases: 2000,
        rng_seed: proptest::test_runner::RngSeed::Fixed(0xb007),
        failure_persistence: None,
        ..Default::default()
    }
}
