//! The table of the packages that a plan installs.

use console::Style;
use gpusolve_solver::{Install, Plan};

use super::Page;
use crate::output::size;

/// The most plain dependencies that get a row each. A dependency is plain if it is new, automatic
/// and no part of a GPU stack.
const MAX_PLAIN_ROWS: usize = 5;

/// Adds the table. Unless `verbose` is set, many plain dependencies share one row.
pub(super) fn write(page: &mut Page, plan: &Plan, verbose: bool) {
    if plan.install.is_empty() {
        return;
    }
    let is_plain =
        |install: &&Install| install.automatic && !install.in_stack && install.from.is_none();
    let folds = !verbose && plan.install.iter().filter(is_plain).count() > MAX_PLAIN_ROWS;
    let (folded, listed): (Vec<_>, Vec<_>) = plan
        .install
        .iter()
        .partition(|install| folds && is_plain(install));
    let known = |bytes: Option<u64>| bytes.map_or("?".into(), size);
    let row = |install: &Install| {
        let version = match install.from {
            Some(from) if from != install.build.version => {
                format!("{from} → {}", install.build.version)
            }
            _ => install.build.version.to_string(),
        };
        vec![
            install.label.clone(),
            version,
            known(install.download.size),
            known(install.download.installed_size),
        ]
    };
    let mut rows = Vec::from_iter(listed.into_iter().map(row));
    if folds {
        let sum = |bytes: fn(&Install) -> Option<u64>| {
            size(
                folded
                    .iter()
                    .filter_map(|own| bytes(own))
                    .fold(0, u64::saturating_add),
            )
        };
        let sizes = [
            sum(|own| own.download.size),
            sum(|own| own.download.installed_size),
        ];
        rows.push(
            [
                [format!("{} more", folded.len()), "(see --verbose)".into()],
                sizes,
            ]
            .concat(),
        );
    }
    page.heading("Install, in this order:", Style::new());
    page.table(&["Package", "Version", "Download", "Installed"], &rows, 2);
}
