//! Prints the candidate of every package and the priority of each version, as `apt-cache policy`
//! does: `cargo run -p gpusolve-archive --example policy [ROOT]`.

use std::io::Write;

use gpusolve_archive::apt::{Base, Inputs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let base = std::env::args_os()
        .nth(1)
        .map_or(Base::Machine, |root| Base::Root(root.into()));
    let system = Inputs {
        base,
        ..Inputs::default()
    }
    .load()?;
    let mut out = std::io::BufWriter::new(std::io::stdout());
    for name in system.names(|_| true) {
        for package in system.packages(name)? {
            let candidate = package
                .candidate
                .map_or("(none)", |at| package.offers[at].build.version.as_str());
            write!(out, "{name}:{} {candidate}", package.arch)?;
            for offer in package.offers.iter().rev() {
                write!(out, " {}={}", offer.build.version, offer.priority)?;
            }
            writeln!(out)?;
        }
    }
    Ok(out.flush()?)
}
