//! Puts the solver's answers into words. The solver returns only data, and knows no option's name.

mod card;
mod claim;
mod error;
mod finding;
mod gpu;
mod plan;
mod refusal;

pub use error::advice;
pub use finding::{gaps, pins, symptom, trouble};
pub use plan::{reason, role, stack, warning};
pub use refusal::{Arrow, Explanation};

use gpusolve_solver::Member;

/// `a, b and c`.
pub fn list(items: &[impl AsRef<str>], conjunction: &str) -> String {
    let items: Vec<_> = items.iter().map(AsRef::as_ref).collect();
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} {conjunction} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// As [`list`], but a long list ends in a count: `a, b, c and 5 more`.
pub fn short_list(items: &[impl AsRef<str>], conjunction: &str) -> String {
    const NAMED: usize = 3;
    let mut named: Vec<String> = items.iter().map(|item| item.as_ref().into()).collect();
    if named.len() > NAMED + 1 {
        named.truncate(NAMED);
        named.push(format!("{} more", items.len() - NAMED));
    }
    list(&named, conjunction)
}

/// A package's name and version.
pub fn member(member: &Member) -> String {
    format!("{} {}", member.label, member.version)
}

/// `text` with a capital first letter.
pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters
        .next()
        .into_iter()
        .flat_map(char::to_uppercase)
        .chain(letters)
        .collect()
}

/// A statement as a sentence. It gets a capital only if it opens with one of our own words, since
/// a package's name must keep its case.
pub fn sentence(text: &str) -> String {
    let starts = [
        "the ",
        "each of ",
        "no version ",
        "no index ",
        "nothing ",
        "after ",
        "only ",
    ];
    match starts.iter().any(|start| text.starts_with(start)) {
        true => capitalised(text) + ".",
        false => format!("{text}."),
    }
}
