//! Readers of what is installed: pasted lists and images; and of local packages and cards' names.

use std::fs;

use gpusolve_archive::apt::{List, System};
use gpusolve_archive::{Installed, image};
use gpusolve_fixtures::tarball;
use gpusolve_host::cards;

use crate::document;
use crate::planning::{built_in, exercise};

fn audit(installed: &Installed) {
    let mut system = System::new(installed.arch.as_deref().unwrap_or("amd64"), &[]);
    match system.set_installed(installed) {
        Ok(()) => exercise(&system, built_in()),
        // We turn a pasted list into a status ourselves, so only a real status may be malformed.
        Err(error) => assert!(installed.inventory.has_relations(), "{error}"),
    }
}

/// The output of `dpkg -l`, `dpkg-query -W` or `apt list`.
pub fn list(data: &[u8]) {
    if let Some(Ok(installed)) = document(data).map(Installed::read) {
        audit(&installed);
    }
}

/// An image's archive. Random bytes rarely pass a header's checksum, so they also serve as a
/// manifest of either kind, and as a layer.
pub fn image(data: &[u8]) {
    let layer = tarball([(
        "var/lib/dpkg/status",
        "Package: a\nStatus: install ok installed\nVersion: 1\n",
    )]);
    let archives = [
        data.into(),
        tarball([("layer", &layer[..]), ("manifest.json", data)]),
        tarball([
            ("blobs/x/layer", &layer[..]),
            ("blobs/x/manifest", data),
            ("index.json", data),
        ]),
        tarball([
            ("layer", data),
            ("manifest.json", br#"[{"Layers": ["layer"]}]"#),
        ]),
    ];
    let images = archives
        .iter()
        .flat_map(|archive| image::read("input", &archive[..]))
        .flatten();
    images
        .flat_map(|image| image.installed)
        .for_each(|installed| audit(&installed));
}

/// A `.deb` file.
pub fn deb(data: &[u8]) {
    crate::in_scratch(|folder| {
        let path = folder.join("input.deb");
        fs::write(&path, data).unwrap();
        if let Ok(list) = List::of_deb(&path) {
            assert_eq!(list.index.document().stanzas().count(), 1);
            let mut system = System::new("amd64", &[]);
            system.add_list(list);
            exercise(&system, built_in());
        }
    });
}

/// A card's name. Looking up the full name of the card that was found must find it again.
pub fn card(data: &[u8]) {
    if let Ok(card) = cards::find(&String::from_utf8_lossy(data)) {
        assert_eq!(cards::find(&card.name), Ok(card));
    }
}
