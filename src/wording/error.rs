//! What the user can do about an error that the solver returns.

use gpusolve_solver::{Error, Hint};

use super::list;

/// The words to put after the error's own, with their punctuation.
pub fn advice(error: &Error) -> String {
    match error {
        Error::UnknownName { hint, .. } => match hint {
            Hint::Architectures(listed, native) => {
                format!(
                    ": the indexes have it for {}, and this system is {native}; see --arch",
                    listed.join(", ")
                )
            }
            Hint::NoIndex => ": there is no index; run 'apt update', or give --index".into(),
            Hint::Near(none) if none.is_empty() => {
                ": no index has a name like it; add its vendor's repository to apt, or give --repo"
                    .into()
            }
            Hint::Near(names) => format!(": did you mean {}?", list(names, "or")),
            Hint::Roles(roles) => format!(
                ": the roles are {}",
                list(
                    &Vec::from_iter(roles.iter().map(|role| format!("@{role}"))),
                    "and"
                )
            ),
        },
        Error::UnknownArchitecture { .. } => "; add it with --foreign-arch".into(),
        // Compilers write a capability without its dot, as in sm_90, and users copy that.
        Error::UnknownCapability(own) if own.major >= 20 => {
            format!(": it is written {}.{} here", own.major / 10, own.major % 10)
        }
        Error::UnknownCapability(_) => ": it is older than any that is known".into(),
        Error::Input(_) | Error::Request(_) | Error::TimedOut | Error::Internal(_) => String::new(),
    }
}
