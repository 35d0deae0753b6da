//! Races against apt and libsolv.

use std::fs;
use std::path::Path;

use gpusolve_fixtures::{AptRoot, has_tool, synthetic};

use crate::site::{index_of, write_index};
use crate::{Options, Peer, Race, quoted};

pub fn races(options: &Options, scratch: &Path) -> Vec<Race> {
    let mut races = on_an_index(options, scratch);
    races.extend(on_a_system(options, scratch));
    races
}

/// libsolv plans each of `requests` in one process, from its cache of the index in `folder`.
pub fn libsolv(folder: &Path, requests: &[&str]) -> Peer {
    let jobs = |request: &&str| {
        let job = |wish: &str| format!("job install name {}\n", wish.replace('=', " = "));
        format!(
            "solverflags ignorerecommended\n{}",
            String::from_iter(request.split(' ').map(job))
        )
    };
    let jobs = Vec::from_iter(requests.iter().map(jobs)).join("nextjob\n");
    let name = format!("{}.t", fs::read_dir(folder).unwrap().count());
    let text = format!("repo available 0 solv index.solv\nsystem amd64 deb\n{jobs}");
    fs::write(folder.join(&name), text).unwrap();
    Peer {
        name: "libsolv",
        program: "testsolv",
        command: format!("cd {} && testsolv {name}", quoted(folder)),
    }
}

fn on_an_index(options: &Options, scratch: &Path) -> Vec<Race> {
    let (label, index, request) = match (&options.index, &options.request) {
        (Some(index), Some(request)) => ("", fs::read(index).unwrap(), request.as_str()),
        _ => (
            "synthetic ",
            index_of(&synthetic::distribution(
                1,
                if options.bench { 64_000 } else { 2_000 },
            ))
            .into_bytes(),
            "p1901 p1902",
        ),
    };
    let folder = scratch.join("index");
    write_index(&folder, &index);
    if has_tool("apt-get") {
        AptRoot::new(&scratch.join("apt")).use_repository(&folder);
    }
    let apt = format!(
        "APT_CONFIG=apt/apt.conf {} --print-uris -y --allow-unauthenticated --no-install-recommends install {request}",
        options.apt
    );
    // An index that has only just been written is hashed on each run; see the cache's key.
    let own = options
        .index
        .as_ref()
        .map_or("index/Packages".into(), |index| quoted(index));
    let plan = format!("$GPUSOLVE plan --index {own} --arch amd64 --no-recommends {request}");
    let solve = libsolv(&folder, &[request]).command;
    let peers = |libsolv: String, apt: String| {
        vec![
            Peer {
                name: "libsolv",
                program: "testsolv",
                command: libsolv,
            },
            Peer {
                name: "apt",
                program: "apt-get",
                command: apt,
            },
        ]
    };
    vec![
        Race {
            name: format!("Plan, {label}no cache"),
            ours: format!("{plan} --no-cache"),
            peers: peers(
                format!("deb2solv -r index/Packages >index/index.solv && {solve}"),
                format!("{apt} -oDir::Cache::pkgcache= -oDir::Cache::srcpkgcache="),
            ),
            statuses: &[0],
            tenfold: None,
        },
        Race {
            name: format!("Plan, {label}with cache"),
            ours: plan,
            peers: peers(
                solve,
                format!("{apt} -oDir::Cache::pkgcache=a.bin -oDir::Cache::srcpkgcache=b.bin"),
            ),
            statuses: &[0],
            tenfold: None,
        },
        Race {
            name: format!("Check the whole {label}index"),
            ours: format!("$GPUSOLVE check --index {own} --arch amd64 --no-cache"),
            peers: vec![Peer {
                name: "libsolv",
                program: "installcheck",
                command: "installcheck amd64 index/Packages".into(),
            }],
            statuses: &[0, 1],
            tenfold: None,
        },
    ]
}

fn on_a_system(options: &Options, scratch: &Path) -> Vec<Race> {
    let Some(root) = &options.root else {
        return Vec::new();
    };
    let root = std::path::absolute(root).unwrap();
    // apt writes its caches and marks even when it only prints, so it gets its own.
    fs::copy(
        root.join("var/lib/apt/extended_states"),
        scratch.join("marks"),
    )
    .unwrap();
    let architectures = fs::read_to_string(root.join("var/lib/dpkg/arch"))
        .unwrap()
        .trim()
        .replace('\n', ",");
    let (system, own) = (root.display(), scratch.display());
    let config = format!(
        r#"Dir "{system}"; Dir::State::status "{system}/var/lib/dpkg/status"; Dir::State::extended_states "{own}/marks";
        Dir::Cache::pkgcache "{own}/a.bin"; Dir::Cache::srcpkgcache "{own}/b.bin"; Debug::NoLocking "true";
        APT::Architectures "{architectures}"; Acquire::Languages "none";"#
    );
    fs::write(scratch.join("system.conf"), config).unwrap();
    let apt = format!(
        "env APT_CONFIG=system.conf {} --print-uris -y --allow-downgrades",
        options.apt
    );
    let plan = format!("$GPUSOLVE plan --root {}", quoted(&root));
    let race = |name: String, ours: String, command: String, statuses| Race {
        name,
        ours,
        peers: vec![Peer {
            name: "apt",
            program: "apt-get",
            command,
        }],
        statuses,
        tenfold: None,
    };
    let mut races = vec![race(
        "Full upgrade".into(),
        format!("{plan} --upgrade"),
        format!("{apt} dist-upgrade"),
        &[0],
    )];
    let lists = quoted(&root.join("var/lib/apt/lists"));
    races.push(Race {
        name: "Check all of that system's lists".into(),
        ours: format!("$GPUSOLVE check --root {}", quoted(&root)),
        // libsolv knows nothing of multiarch, so it checks each architecture alone. On several suites
        // that takes minutes, so the ratio is only a lower bound.
        peers: vec![Peer {
            name: "libsolv, stopped after 20 s",
            program: "installcheck",
            command: format!(
                "echo -n {architectures} | xargs -d, -P0 -I@ sh -c \"timeout 20 installcheck @ {lists}/*binary-@_Packages\""
            ),
        }],
        statuses: &[0, 1, 123],
        tenfold: None,
    });
    if let Some(requests) = &options.requests {
        let (each, count) = (
            format!("xargs -a {} -L1", quoted(requests)),
            fs::read_to_string(requests).unwrap().lines().count(),
        );
        // xargs ends with 123 if some request was refused.
        races.push(race(
            format!("{count} pinned requests"),
            format!("{each} {plan}"),
            format!("{each} {apt} install"),
            &[0, 123],
        ));
    }
    races
}
