//! Where Debian and Ubuntu keep the files that their archives have dropped.

use serde_json::Value;

use crate::{Address, Client, Wanted};

/// Names a service to ask in place of either distribution's, or none if it is empty.
const VARIABLE: &str = "GPUSOLVE_SNAPSHOT";

const DEBIAN: &str = "https://snapshot.debian.org";
/// Ubuntu's snapshot service needs a date, which a lock does not have. Launchpad needs only the
/// file's name.
const UBUNTU: &str = "https://launchpad.net/ubuntu/+archive/primary/+files";

const MAX_ANSWER: u64 = 1 << 20;

/// The addresses at which a package's distribution may still have its file. For Debian, finding
/// them takes a request. The service need not be trusted, since the file's digest is checked as for
/// any source.
pub(super) fn addresses(package: &Wanted, client: &Client) -> Vec<Address> {
    let (name, version, arch) = (&package.name, &*package.version, &*package.arch);
    let service = |usual: &str| {
        let url = std::env::var(VARIABLE).unwrap_or(usual.into());
        url.parse::<Address>().ok()
    };
    let found = match package.origin.as_deref().unwrap_or_default() {
        "Ubuntu" => service(UBUNTU).map(|service| {
            let version = version.split_once(':').map_or(version, |(_, rest)| rest);
            vec![service.join(format!("{name}_{version}_{arch}.deb"))]
        }),
        "Debian" | "Debian Backports" => service(DEBIAN).and_then(|service| {
            let question = service.join(format!("mr/binary/{name}/{version}/binfiles"));
            let hashes = hashes(&client.get(&question, MAX_ANSWER).ok()?, arch);
            Some(Vec::from_iter(
                hashes.iter().map(|it| service.join("file").join(it)),
            ))
        }),
        _ => None,
    };
    found.unwrap_or_default()
}

/// The SHA-1 of each file for `arch` in the answer of Debian's service, which serves files by that.
pub fn hashes(answer: &[u8], arch: &str) -> Vec<String> {
    let answer: Value = serde_json::from_slice(answer).unwrap_or_default();
    let files = answer["result"].as_array().into_iter().flatten();
    let hashes =
        (files.filter(|it| it["architecture"] == arch)).filter_map(|it| it["hash"].as_str());
    let hashes = hashes.filter(|hash| hash.bytes().all(|it| it.is_ascii_hexdigit()));
    hashes.map(String::from).collect()
}
