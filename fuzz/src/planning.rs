//! Puts what a reader has accepted through the planner, whose own validation must never fail.

use std::sync::LazyLock;

use gpusolve_archive::apt::System;
use gpusolve_solver::{Error, Facts, Planner, Request};

/// A small system, for the targets whose input only modifies one.
pub(crate) const SYSTEM: &str = "
    a 1 2; Depends: b (= @) | v; Recommends: libnccl2
    b 1 2; Multi-Arch: same; Source: a
    b:i386 1; Multi-Arch: same
    libnccl2 2.1-1+cuda11.8 2.2-1+cuda12.4; Provides: v
    installed b=1";

/// Panics on an internal error, which is how the planner reports that its answer was wrong.
pub(crate) fn never_internal<T>(outcome: Result<T, Error>) {
    if let Err(error @ Error::Internal(_)) = outcome {
        panic!("{error}");
    }
}

/// Plans for a few of the system's names, in pairs, and audits it.
pub(crate) fn exercise(system: &System, facts: &Facts) {
    let Ok(mut planner) = Planner::new(system, facts) else {
        return;
    };
    let names = system.names(|_| true);
    for (round, pair) in names.chunks(2).take(4).enumerate() {
        if let Ok(request) = Request::parse(pair.iter().copied()) {
            never_internal(planner.plan(&Request {
                upgrade: round % 2 == 1,
                ..request
            }));
        }
    }
    never_internal(planner.audit(&Request::default()));
}

/// The built-in facts, which are parsed only once.
pub(crate) fn built_in() -> &'static Facts {
    static FACTS: LazyLock<Facts> = LazyLock::new(Facts::built_in);
    &FACTS
}
