//! The options that the planning commands share, and the way back from a request to options.

pub mod buildinfo;
mod detect;
pub mod lock;
mod repositories;
mod request;
mod requested;
mod system;
mod timeout;

pub use lock::LockOptions;
pub use request::{RequestOptions, StackOptions};
pub use requested::Requested;
pub use system::{SystemOptions, facts};
pub use timeout::Timeout;

use std::path::Path;

use anyhow::ensure;
use gpusolve_host::apt::join;
use gpusolve_solver::Request;

/// Whether `request` asks for any change.
pub fn asks_for_something(request: &Request) -> bool {
    !request.wishes.is_empty()
        || request.upgrade
        || request.fix_broken
        || request.mend
        || request.autoremove
}

/// Refuses a request that asks for no change, for which "nothing to change" would mislead.
pub fn require_something(request: &Request) -> anyhow::Result<()> {
    ensure!(
        asks_for_something(request),
        "nothing is requested: name a package or a role such as @driver, or give --lock, \
         --upgrade or --fix-broken"
    );
    Ok(())
}

/// The arguments of `gpusolve plan` that make `request` on the system of `system`.
pub fn arguments(system: &SystemOptions, request: &Request) -> Vec<String> {
    [system.arguments(), request::arguments(request)].concat()
}

/// [`arguments`], as a command for a shell.
pub fn command(system: &SystemOptions, request: &Request) -> String {
    plan_command(Some(system), None, request)
}

/// The command that plans `request`. Without `system` and `status`, it is for the machine that it
/// is run on.
pub fn plan_command(
    system: Option<&SystemOptions>,
    status: Option<&Path>,
    request: &Request,
) -> String {
    let status = status.map(|path| vec!["--status".into(), path.display().to_string()]);
    let system = system.map(SystemOptions::arguments);
    let arguments = [system, status, Some(request::arguments(request))];
    let arguments = arguments.into_iter().flatten().flatten();
    format!("gpusolve plan {}", join(arguments))
}
