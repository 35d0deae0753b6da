//! Planning, explaining and checking on synthetic systems, each at two sizes a factor of ten apart.

use std::cell::LazyCell;

use criterion::{Criterion, SamplingMode};
use gpusolve_archive::apt::System;
use gpusolve_fixtures::{synthetic, system};
use gpusolve_solver::{Facts, Outcome, Planner, Request, check};

/// What is timed. A request says whether it has a plan.
enum Job {
    Plan(&'static str),
    Refuse(&'static str),
    Upgrade,
    Check,
}

fn run(system: &System, facts: &Facts, job: &Job) {
    let request = match job {
        Job::Plan(wishes) | Job::Refuse(wishes) => Request::parse(wishes.split(' ')).unwrap(),
        Job::Upgrade => Request {
            upgrade: true,
            ..Request::default()
        },
        Job::Check => return assert!(check(system, &[]).unwrap().count > 0),
    };
    let outcome = Planner::new(system, facts).unwrap().plan(&request).unwrap();
    assert_eq!(
        matches!(outcome, Outcome::Refusal(_)),
        matches!(job, Job::Refuse(_))
    );
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let facts = Facts::built_in();
    // As a test, each benchmark only has to run, so the larger size is left out.
    let scales: &[usize] = if std::env::args().any(|argument| argument == "--bench") {
        &[1, 10]
    } else {
        &[1]
    };
    type Workload = (
        &'static str,
        fn(usize) -> String,
        &'static [(&'static str, Job)],
    );
    let workloads: [Workload; 5] = [
        (
            "distribution",
            |scale| synthetic::distribution(1, 64_000 * scale),
            &[
                ("plan", Job::Plan("p63001 p63002 p63003")),
                ("check", Job::Check),
            ],
        ),
        (
            "workstation",
            |scale| synthetic::workstation(1_500 * scale),
            &[
                ("upgrade", Job::Upgrade),
                ("pinned", Job::Plan("p1400=2.0-1 p1300=2.0-1")),
            ],
        ),
        (
            "nvidia",
            |scale| synthetic::nvidia(1, scale as u32),
            &[
                ("plan", Job::Plan("cuda-toolkit-12-4 tensorrt libnccl-dev")),
                ("explain", Job::Refuse("cuda-drivers-535 cuda-12-8")),
                ("check", Job::Check),
            ],
        ),
        (
            "chain",
            |scale| synthetic::chain(10_000 * scale, "gone"),
            &[("explain", Job::Refuse("link0"))],
        ),
        (
            "pigeonhole",
            |scale| synthetic::pigeonhole(4 + scale / 5),
            &[("explain", Job::Refuse("flock"))],
        ),
    ];
    for (name, generate, jobs) in workloads {
        let mut group = criterion.benchmark_group(format!("solve/synthetic {name}"));
        group.sampling_mode(SamplingMode::Flat);
        for &scale in scales {
            let system = LazyCell::new(|| system(&generate(scale)));
            for (label, job) in jobs {
                group.bench_function(format!("{label} x{scale}"), |bencher| {
                    let system = &*system;
                    bencher.iter(|| run(system, &facts, job));
                });
            }
        }
    }
    criterion.final_summary();
}
