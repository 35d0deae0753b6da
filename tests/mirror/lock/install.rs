//! `install`, the Dockerfile step and drift, with real apt and dpkg in a private root.

use std::os::unix::process::CommandExt;

use gpusolve_fixtures::{AptRoot, has_tool};

use crate::Site;
use crate::faulty::Server;

const PACKAGES: &str = "
    app 1:1; Depends: lib (>= 2), base; Recommends: manual; Conflicts: relic
    lib 1 2
    base 1 2
    manual:all 1
    relic 1
    nvidia-kernel-dkms 535.261.03-1
    linux-image-6.1.0-9-amd64 6.1.27-1";
const LOCKED: &str = "app=1:1 base=1 lib=2 manual:all=1";

const ON_ROOT: &str =
    "r=$PWD/root; export APT_CONFIG=$r/apt.conf DPKG_ADMINDIR=$r/var/lib/dpkg TMPDIR=$PWD;";
const INSTALL: &str = "gpusolve install --lock a.lock --yes";

/// A root that has `lib=1`, `base=1` and `relic`, a lock of `app` for it, and no apt source.
struct Machine {
    site: Site,
    root: AptRoot,
}

impl Machine {
    /// `postinst` is that of `lib` 2.
    fn new(postinst: &str) -> Option<Self> {
        let site = AptRoot::is_possible().then(Site::new)?;
        AptRoot::build_repository(PACKAGES, &site.path("repo"));
        site.run("dpkg-deb -R repo/lib_2_amd64.deb lib", 0);
        site.write(
            "lib/DEBIAN/postinst",
            format!("#!/bin/sh\ncd {}\n{postinst}\n", site.path("").display()),
        );
        site.run(
            "chmod 755 lib/DEBIAN/postinst && dpkg-deb --root-owner-group -b lib repo/lib_2_amd64.deb \
             && cd repo && apt-ftparchive packages . >Packages",
            0,
        );
        let root = AptRoot::new(&site.path("root"));
        let settings = "DPkg::Options:: \"--force-script-chrootless\"; Dpkg::Use-Pty false;";
        site.write("root/etc/apt/apt.conf.d/50test", settings);
        root.use_repository(&site.path("repo"));
        root.run("apt-get install -y lib=1 base=1 relic && apt-mark auto lib");
        site.run(
            "gpusolve plan --root root app --lock a.lock && : >root/etc/apt/sources.list",
            0,
        );
        Some(Self { site, root })
    }

    #[track_caller]
    fn run(&self, script: &str, status: i32) -> crate::Ran {
        self.site.run(&format!("{ON_ROOT} {script}"), status)
    }

    #[track_caller]
    fn refuses(&self, script: &str, status: i32) -> crate::Ran {
        let before = self.site.text("root/var/lib/dpkg/status");
        let ran = self.run(script, status);
        assert_eq!(self.site.text("root/var/lib/dpkg/status"), before);
        ran
    }

    fn installed(&self) -> String {
        self.root.installed().join(" ").replace(":amd64", "")
    }

    #[track_caller]
    fn is_locked(&self) {
        assert_eq!(self.installed(), LOCKED);
        assert_eq!(self.root.run("apt-mark showauto"), "lib\nmanual\n");
        self.run("gpusolve audit --lock a.lock", 0);
    }
}

#[test]
fn a_lock_is_installed_once_and_its_drift_is_found_and_mended() {
    let Some(machine) = Machine::new("") else {
        return;
    };
    machine
        .refuses("gpusolve install --lock a.lock", 2)
        .says("--yes");
    machine
        .refuses("gpusolve install --lock a.lock --dry-run", 0)
        .says("REMOVE 1");
    machine.refuses(&format!("{INSTALL} --upgrade"), 2);
    machine
        .run("gpusolve audit --lock a.lock", 1)
        .says("lib is at 1")
        .says("relic is installed");
    for changed in [true, false] {
        let [dry, real] = ["--dry-run", ""].map(|option| {
            machine
                .site
                .json(&format!("{ON_ROOT} {INSTALL} {option}"), 0)
        });
        assert_eq!(
            (&dry["would_change"], &dry["changed"]),
            (&changed.into(), &false.into())
        );
        assert_eq!(
            (&real["changed"], &real["reboot"]),
            (&changed.into(), &false.into())
        );
        let [dry, real] = [&dry, &real].map(|it| Vec::from_iter(it.as_object().unwrap().keys()));
        assert_eq!(dry, real);
        machine.is_locked();
    }
    assert!(!machine.site.path("root/var/cache/apt/gpusolve").exists());

    machine.root.run("apt-get remove -y app base");
    machine
        .run("gpusolve audit --lock a.lock", 1)
        .says("app is locked, but not installed");
    machine.run(INSTALL, 0);
    assert_eq!(machine.installed(), LOCKED);
    machine
        .run(
            &format!("apt-get install -y ./repo/base_2_amd64.deb && {INSTALL}"),
            0,
        )
        .says("Nothing to change");
}

#[test]
fn only_the_locked_bytes_are_installed_from_wherever_they_come() {
    let Some(machine) = Machine::new("") else {
        return;
    };
    machine.run("gpusolve fetch a.lock --pool pool", 0);
    machine.site.flip("repo/app_1_amd64.deb", 100);
    machine.refuses(INSTALL, 1).says("app_1_amd64.deb");
    machine.run(
        "mv pool/app_1_amd64.deb . && rm -r root/var/cache/apt/gpusolve repo",
        0,
    );
    machine.refuses(&format!("{INSTALL} --pool pool"), 1);
    machine.run(
        &format!("mv app_1_amd64.deb pool && {INSTALL} --pool pool"),
        0,
    );
    machine.is_locked();
}

#[test]
fn a_file_that_the_archive_has_lost_comes_from_its_snapshots() {
    let Some(machine) = Machine::new("") else {
        return;
    };
    let site = &machine.site;
    let answer = r#"{"result": [{"architecture": "arm64", "hash": "00"}, {"architecture": "amd64", "hash": "ab"}]}"#;
    site.write("www/mr/binary/lib/2/binfiles", answer);
    site.write("www/file/ab", site.read("repo/lib_2_amd64.deb"));
    site.run("mv repo/app_1_amd64.deb www; rm repo/lib_2_amd64.deb", 0);
    let with_origin = |lock: String, (version, origin)| {
        lock.replacen(
            &format!("Version: {version}\n"),
            &format!("Version: {version}\nOrigin: {origin}\n"),
            1,
        )
    };
    site.write(
        "a.lock",
        [("1:1", "Ubuntu"), ("2", "Debian")]
            .into_iter()
            .fold(site.text("a.lock"), with_origin),
    );
    let server = Server::of(site.path("www"));
    machine.refuses(&format!("GPUSOLVE_SNAPSHOT= {INSTALL}"), 1);
    let service = format!("export GPUSOLVE_SNAPSHOT={};", server.url);
    machine.refuses(&format!("{service} {INSTALL} --pool repo"), 1);
    assert!(server.seen().is_empty());
    machine.run(
        &format!("{service} gpusolve fetch a.lock --pool pool && {INSTALL}"),
        0,
    );
    machine.is_locked();
}

#[test]
fn a_failed_script_is_reported_and_a_second_run_finishes() {
    let Some(machine) = Machine::new("test -e mended") else {
        return;
    };
    machine
        .run(INSTALL, 2)
        .says("lib 2 is half-configured")
        .says("app 1:1 is unpacked");
    machine.run(&format!("touch mended; {INSTALL}"), 0);
    machine.is_locked();
}

#[test]
fn a_killed_run_is_finished_with_its_marks_and_holds() {
    let Some(machine) = Machine::new("test -e killed || { touch killed; kill -9 0; }") else {
        return;
    };
    machine.root.use_repository(&machine.site.path("repo"));
    machine.root.run("apt-mark hold lib");
    machine.refuses("gpusolve install --yes app", 1);
    let install = "gpusolve install --yes app --unhold lib";
    let killed = machine
        .site
        .shell(&format!("{ON_ROOT} {install}"))
        .process_group(0)
        .output();
    assert_eq!(killed.unwrap().status.code(), None);
    // As if dpkg had not yet come to the package that is only recommended.
    machine.run(
        "dpkg --root=root --log=log --force-not-root,bad-path --purge manual",
        0,
    );
    machine
        .run(install, 0)
        .says("an earlier install did not finish");
    machine.is_locked();
    assert_eq!(machine.root.run("apt-mark showhold"), "lib\n");
}

#[test]
fn a_change_after_the_plan_was_made_stops_the_install() {
    let Some(machine) = Machine::new("") else {
        return;
    };
    let (repo, status) = (
        machine.site.path("repo"),
        machine.site.path("root/var/lib/dpkg/status"),
    );
    let server = Server::start(move |call| {
        let held = std::fs::read_to_string(&status)
            .unwrap()
            .replace("install ok", "hold ok");
        std::fs::write(&status, held).unwrap();
        call.serve(&std::fs::read(repo.join(&call.path()[1..])).unwrap());
    });
    machine
        .run(
            &format!("{INSTALL} --connections 1 --from {}", server.url),
            2,
        )
        .says("changed after the plan");
    assert_eq!(machine.installed(), "base=1 lib=1 relic=1");
}

#[test]
fn dpkgs_lock_is_waited_for() {
    let Some(machine) = Machine::new("") else {
        return;
    };
    let lock = std::fs::File::create(machine.site.path("root/var/lib/dpkg/lock-frontend")).unwrap();
    rustix::fs::fcntl_lock(&lock, rustix::fs::FlockOperation::LockExclusive).unwrap();
    machine
        .refuses(&format!("{INSTALL} --wait 0"), 2)
        .says("lock-frontend is still held");
    drop(lock);
    machine.run(INSTALL, 0);
}

#[test]
fn a_plan_that_the_disk_cannot_take_is_not_begun() {
    let Some(machine) = Machine::new("") else {
        return;
    };
    let lock = machine.site.text("a.lock");
    machine.site.write(
        "a.lock",
        lock.replacen("Installed-Size: 4", "Installed-Size: 4000000000000", 1),
    );
    machine.refuses(INSTALL, 2).says("MB free");
}

#[test]
fn apt_downloads_what_only_it_can_and_a_driver_asks_for_a_reboot() {
    let Some(machine) = Machine::new("") else {
        return;
    };
    machine.root.use_repository(&machine.site.path("repo"));
    machine.run("chmod 600 root/etc/apt/sources.list", 0);
    for (request, reboot) in [
        ("app", false),
        ("linux-image-6.1.0-9-amd64", true),
        ("linux-image-6.1.0-9-amd64-", false),
        ("nvidia-kernel-dkms", true),
    ] {
        let install = format!("{ON_ROOT} gpusolve install --yes {request}");
        assert_eq!(
            machine.site.json(&install, 0)["reboot"],
            reboot,
            "{request}"
        );
    }
}

#[test]
fn a_terminal_is_asked() {
    let Some(machine) = Machine::new("").filter(|_| has_tool("script")) else {
        return;
    };
    let answer =
        |word| format!("echo {word} | script -qec 'gpusolve install --lock a.lock' /dev/null");
    machine.refuses(&answer("n"), 1).says("Go ahead?");
    machine.run(&answer("y"), 0).omits("Note, selecting");
    machine.is_locked();
}

#[test]
fn the_dockerfile_step_enforces_the_digests_and_brings_what_the_base_lacks() {
    let Some(machine) = Machine::new("") else {
        return;
    };
    let step = machine
        .run("gpusolve plan --lock a.lock --format dockerfile", 0)
        .out;
    let step = step.strip_prefix("RUN ").unwrap();
    machine.root.run("apt-get remove -y base");
    machine.run("cp -r repo pool", 0);
    machine.site.flip("repo/app_1_amd64.deb", 100);
    machine.refuses(step, 100);
    machine.run(&format!("GPUSOLVE_FROM=file:$PWD/pool; {step}"), 0);
    assert_eq!(machine.installed(), LOCKED);
    assert_eq!(machine.root.run("apt-mark showmanual"), "app\n");
}

#[test]
fn a_local_file_is_locked_and_installed() {
    let Some(machine) = Machine::new("") else {
        return;
    };
    AptRoot::build_repository("tool 1; Depends: base\nother 1", &machine.site.path("own"));
    let plan = "gpusolve plan --lock a.lock";
    machine.run(
        &format!("{plan} --add ./own/tool_1_amd64.deb && {plan} --upgrade && {plan} --locked"),
        0,
    );
    machine.run(
        &format!("{INSTALL} && gpusolve install --yes ./own/other_1_amd64.deb"),
        0,
    );
    assert!(machine.installed().ends_with("other=1 tool=1"));
}

#[test]
fn a_fix_for_an_install_with_more_sources_plans_for_this_machine() {
    let Some(machine) = Machine::new("") else {
        return;
    };
    machine
        .refuses(
            "gpusolve install --dry-run --index repo/Packages app relic",
            1,
        )
        .says("gpusolve plan --root / ");
}

/// A server of the machine's repository, under any folder, for the login `me:hunter/2`.
fn private_server(machine: &Machine) -> Server {
    let folder = machine.site.path("repo");
    Server::start(move |call| {
        let file = std::fs::read(folder.join(call.path().rsplit('/').next().unwrap()));
        match (call.head.contains("Basic bWU6aHVudGVyLzI="), file) {
            (true, Ok(bytes)) => call.serve(&bytes),
            (true, Err(_)) => call.status("404 Not Found", ""),
            (false, _) => call.status("401 Unauthorized", ""),
        }
    })
}

#[test]
fn an_install_downloads_with_the_login_of_its_repository() {
    let Some(machine) = Machine::new("") else {
        return;
    };
    let server = private_server(&machine);
    let url = server.url.replace("//", "//me:hunter%2F2@");
    let install = format!("gpusolve install app --repo '[trusted=yes] {url} ./' --yes");
    machine.run(&install, 0).omits("hunter");
    assert_eq!(machine.installed(), LOCKED);
}

#[test]
fn the_dockerfile_step_sends_a_token_as_it_is_and_never_prints_it() {
    let Some(machine) = Machine::new("") else {
        return;
    };
    let server = private_server(&machine);
    let url = server.url.replace("//", "//me:${TOKEN}@") + "/${KEY}";
    let secrets = "export TOKEN=hunter/2 KEY=hunter3;";
    let plan = format!(
        "{secrets} gpusolve plan --root root app --repo '[trusted=yes] {url} ./' --lock b.lock \
         --format dockerfile"
    );
    let step = machine.run(&plan, 0).out.replacen("RUN", secrets, 1);
    machine.run("mv repo/lib_2_amd64.deb .", 0);
    machine.refuses(&step, 100).says("404").omits("hunter");
    machine.run("mv lib_2_amd64.deb repo", 0);
    machine.run(&step, 0).omits("hunter");
    assert_eq!(machine.installed(), LOCKED);

    machine.root.run("apt-get remove -y app");
    machine
        .refuses(&step.replacen(secrets, "", 1), 2)
        .says("KEY");
    machine.run(
        &step.replacen(secrets, "GPUSOLVE_FROM=file:$PWD/repo;", 1),
        0,
    );
    assert_eq!(machine.installed(), LOCKED);
}
