//! Every command on synthetic inputs, beside its nearest peer, and again at ten times the size.

use std::fs;
use std::path::Path;

use crate::planning::libsolv;
use crate::site::{self, Size};
use crate::{Options, Peer, Race, quoted};

const APT: &str = "APT_CONFIG=workstation/apt.conf apt-get -oDebug::NoLocking=1 -y";

/// Processes on all cores hash the pool's files.
const RHASH: &str = "cd pool && echo *.deb | xargs -P$(nproc) -n500 rhash --sha256";

pub fn races(options: &Options, scratch: &Path) -> Vec<Race> {
    let size = match options.bench {
        true => Size {
            packages: 20_000,
            vendor: 1,
            things: 2000,
        },
        false => Size {
            packages: 2000,
            vendor: 1,
            things: 20,
        },
    };
    let mut races = on_a_site(&scratch.join("site"), size);
    if options.bench {
        let larger = on_a_site(&scratch.join("tenfold"), size.tenfold());
        for (race, larger) in races.iter_mut().zip(larger) {
            race.tenfold = Some(larger.ours);
        }
    }
    races
}

fn on_a_site(folder: &Path, size: Size) -> Vec<Race> {
    site::write(folder, size);
    let within = |command: &str| format!("cd {} && {command}", quoted(folder));
    let peer = |name, program, command: &str| Peer {
        name,
        program,
        command: within(command),
    };
    let race = |name: &str, ours: &str, peer: Peer| Race {
        name: name.into(),
        ours: within(ours),
        peers: vec![peer],
        statuses: &[0, 1],
        tenfold: None,
    };
    let on = |command: &str, index: &str, rest: &str| {
        format!("$GPUSOLVE {command} --arch amd64 --index {index}/Packages {rest}")
    };
    let solve = |index: &str, requests: &[&str]| libsolv(&folder.join(index), requests);
    let plan = |name, index, request: &str| {
        race(
            name,
            &on("plan --no-recommends", index, request),
            solve(index, &[request]),
        )
    };
    let check = |name, index| {
        let peer = peer(
            "libsolv",
            "installcheck",
            &format!("installcheck amd64 {index}/Packages"),
        );
        race(name, &on("check --no-cache", index, ""), peer)
    };
    let apt = |arguments: &str| peer("apt", "apt-get", &format!("{APT} {arguments}"));
    // gpusolve leaves uncached files uncached, so the first round, which is not timed, reads them.
    let on_the_pool = |name, ours: &str| {
        let warm = format!("[ -e '{name}' ] || cat pool/*.deb | wc -c >'{name}'");
        race(
            name,
            &format!("{{ {warm}; }} && {ours}"),
            peer("rhash", "rhash", RHASH),
        )
    };
    let last = format!("p{} p{}", size.packages - 3, size.packages - 2);
    let repository = "--arch amd64 --repo \"[trusted=yes] file:$PWD/distribution ./\"";
    let pinned = format!(
        "tensorrt=8.{}.0-1+cuda11.8 cuda-toolkit-11-8",
        15 * size.vendor
    );

    let rows = size.packages / 1000;
    let cells = (0..rows).flat_map(|row| (0..10).map(move |own| format!("p1{row:03} p99{own}")));
    let cells = Vec::from_iter(cells);
    let rows = if rows > 20 {
        "p1[01]??"
    } else if rows > 2 {
        "p10[01]?"
    } else {
        "p100[01]"
    };
    let matches =
        Vec::from_iter((0..size.packages / 100).map(|own| format!("p{}", own * 100 + 55)));
    fs::write(folder.join("matches"), matches.join(" ")).unwrap();
    let mut uncached = solve("distribution", &[&last]);
    uncached.command = within(&format!(
        "deb2solv -r distribution/Packages >a.solv && {}",
        uncached.command
    ));
    vec![
        plan(
            "Plan on a vendor's index",
            "vendor",
            "cuda-toolkit-12-4 tensorrt libnccl-dev",
        ),
        plan("The same, with a stated version", "vendor", &pinned),
        plan(
            "The same, refused, with two fixes",
            "vendor",
            "cuda-drivers-535 cuda-12-8",
        ),
        race(
            "Plan roles for a card",
            &on(
                "plan --no-recommends",
                "vendor",
                "--gpu A100 @driver @toolkit @nccl",
            ),
            solve("vendor", &["nvidia-driver-595 cuda-toolkit-13-2 libnccl2"]),
        ),
        plan("Plan past dead ends", "dead-ends", "root"),
        race(
            "Plan a lock",
            &format!("rm -f a.lock && $GPUSOLVE plan {repository} --no-cache --lock a.lock {last}"),
            uncached,
        ),
        race(
            "Plan an upgrade",
            "$GPUSOLVE plan --root workstation --upgrade",
            apt("--print-uris dist-upgrade"),
        ),
        race(
            "Install with apt --solver gpusolve",
            &format!(
                "{APT} -oDir::Bin::Solvers::=$PWD/solvers --solver gpusolve --print-uris install p99"
            ),
            apt("--print-uris install p99"),
        ),
        race(
            "Why",
            &on("why p1", "distribution", &last),
            solve("distribution", &[&last]),
        ),
        race(
            "Matrix",
            &on("matrix", "distribution", &format!("'{rows}' 'p99?'")),
            solve(
                "distribution",
                &Vec::from_iter(cells.iter().map(String::as_str)),
            ),
        ),
        race(
            "Audit a system",
            "$GPUSOLVE audit --root workstation",
            apt("check"),
        ),
        check("Check a distribution", "distribution"),
        check("Check a vendor's index", "vendor"),
        check("Check a chain of broken packages", "chain"),
        race(
            "Mirror, dry run",
            &format!("$GPUSOLVE mirror {repository} --pool slice --dry-run $(cat matches)"),
            solve(
                "distribution",
                &Vec::from_iter(matches.iter().map(String::as_str)),
            ),
        ),
        on_the_pool(
            "Fetch, with nothing to do",
            "$GPUSOLVE fetch pool.lock --pool pool",
        ),
        on_the_pool(
            "Verify a release",
            "$GPUSOLVE verify --trusted pool/Release",
        ),
        on_the_pool("Hash small files", "cd pool && $GPUSOLVE hash *.deb"),
    ]
}
