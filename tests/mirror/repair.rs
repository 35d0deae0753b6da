//! `verify --repair`.

use std::os::unix::fs::MetadataExt;

use crate::faulty::{Call, Server};
use crate::vendor::{lock, stanza};
use crate::{Site, noise, sha256};

const SIZE: usize = 2_000_000;
const LINK: usize = 64 << 10;

/// A pool whose one file was verified, and then damaged at its start, middle and end.
fn damaged() -> Site {
    let (site, file) = (Site::new(), noise(0, SIZE));
    site.write("pool/Packages", stanza("a", "1", "a.deb", &file));
    site.write("pool/a.deb", file);
    site.run("chmod 640 pool/a.deb; gpusolve verify pool/Packages", 0);
    (([0, 1_000_000, SIZE - 1]).into_iter()).for_each(|at| site.flip("pool/a.deb", at));
    site
}

/// The bytes that a successful repair downloads.
fn repair(site: &Site, options: &str, answer: fn(&mut Call)) -> u64 {
    let url = Server::start(answer).url;
    let report = site.json(
        &format!("gpusolve verify pool/Packages --repair {url} {options}"),
        0,
    );
    assert_eq!(report["files"][0]["repaired"], true);
    assert!(site.read("pool/a.deb") == noise(0, SIZE));
    assert_eq!(site.files("pool"), ["Packages", "a.deb"]);
    assert_eq!(
        site.path("pool/a.deb").metadata().unwrap().mode() & 0o777,
        0o640
    );
    report["received"].as_u64().unwrap()
}

#[test]
fn only_the_damaged_ranges_are_downloaded() {
    let received = repair(&damaged(), "", |call| call.serve(&noise(0, SIZE)));
    assert_eq!(received as usize, 2 * LINK + SIZE % LINK);
}

#[test]
fn a_server_may_send_less_of_a_range_than_was_asked_for() {
    fn at_most<const LIMIT: usize>(call: &mut Call) {
        let range = call.head.split_once("range: bytes=").map(|it| it.1);
        if let Some((first, _)) = range.and_then(|it| it.split_once('-')) {
            let first: usize = first.parse().unwrap();
            call.head = format!("range: bytes={first}-{}", (first + LIMIT).min(SIZE) - 1);
        }
        call.serve(&noise(0, SIZE));
    }
    let site = damaged();
    site.flip("pool/a.deb", LINK);
    let received = repair(&site, "", at_most::<LINK>);
    assert_eq!(received as usize, 3 * LINK + SIZE % LINK);
    assert_eq!(repair(&damaged(), "", at_most::<100>), SIZE as u64);
}

#[test]
fn the_whole_file_is_downloaded_where_ranges_cannot_do() {
    let without_checkpoints = repair(&damaged(), "--no-cache", |call| call.serve(&noise(0, SIZE)));
    let without_ranges = repair(&damaged(), "", |call| {
        call.head.clear();
        call.serve(&noise(0, SIZE));
    });
    assert_eq!([without_checkpoints, without_ranges], [SIZE as u64; 2]);
    let after_bad_ranges = repair(&damaged(), "", |call| {
        call.serve(&noise(call.head.contains("range:").into(), SIZE));
    });
    assert!(after_bad_ranges > SIZE as u64);
}

#[test]
fn the_old_file_stays_unless_the_new_one_is_good() {
    let site = damaged();
    let before = site.read("pool/a.deb");
    site.run("gpusolve verify pool/Packages", 1);
    let url = Server::start(|call| call.serve(&noise(1, SIZE))).url;
    let repair = format!("gpusolve verify pool/Packages --repair {url}");
    site.run(&repair, 1)
        .says("not repaired")
        .says("wrong bytes");
    site.run(&format!("trap '' XFSZ; ulimit -f 100; {repair}"), 1)
        .says("cannot write");
    assert!(site.read("pool/a.deb") == before);
}

#[test]
fn a_file_that_is_good_by_another_manifest_is_not_replaced() {
    let site = Site::new();
    site.write("repo/a.deb", "new");
    site.write("pool/a.deb", "old");
    site.write("new.lock", lock("./repo", &[("./a.deb", b"new")]));
    site.write("SUMS", format!("{}  a.deb\n", sha256("old")));
    let repair = "gpusolve verify --pool pool --repair ./repo";
    site.run(&format!("{repair} new.lock SUMS"), 1)
        .says("listed twice");
    assert_eq!(site.text("pool/a.deb"), "old");

    site.write("SUMS", format!("{}  a.deb\n", sha256("new")));
    site.run(&format!("rm pool/a.deb; {repair} SUMS --ignore-missing"), 1);
    site.run(&format!("{repair} SUMS new.lock"), 0).says("2 ok");
}
