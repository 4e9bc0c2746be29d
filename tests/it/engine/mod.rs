//! Random flows, handoffs, crashes and commands, thrown at the engine alone.

mod plans;
mod promises;
mod routing;
mod simulation;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use simulation::Simulation;

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 250,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_run_keeps_the_promises_and_replays_to_the_same_state(seed: u64) {
        let simulation = Simulation::run(seed);
        prop_assert_eq!(simulation.replay(), simulation.task);
    }
}

/// The property above would hold trivially if the runs never got anywhere.
#[test]
fn the_random_runs_reach_every_kind_of_wait_and_end() {
    let mut reached = std::collections::BTreeSet::new();
    (0..100).for_each(|seed| reached.extend(Simulation::run(seed).reached));
    let waits = ["sign-off", "confirm", "tries", "launches", "budget", "blocked", "rounds", "gate", "agent", "quota"];
    for expected in waits.into_iter().chain(["paused", "interrupted", "done", "aborted", "commit", "merge", "landed"]) {
        assert!(reached.contains(expected), "no run reached {expected}");
    }
}
