//! The part of a result that names the lists and the files of a system that could not be read.

use console::Style;
use gpusolve_archive::apt::System;
use serde_json::{Value, json};

use super::Page;
use crate::{output, wording};

/// Adds a paragraph that names the gaps, if there are any. Standard error then does not.
pub fn text(page: &mut Page, system: &System) {
    let lines = wording::gaps(system);
    if !lines.is_empty() {
        page.heading("Not taken into account:", Style::new().yellow());
    }
    lines
        .iter()
        .for_each(|line| page.line(2, &format!("{line}.")));
    output::drop_pending_notices(&lines);
}

/// `document`, with the fields `missing_lists` and `unread_files`.
pub fn json(mut document: Value, system: &System) -> Value {
    let files = system.gaps.unread_files.iter();
    document["missing_lists"] = json!(system.gaps.missing_lists);
    document["unread_files"] = files.map(|file| file.to_string_lossy()).collect();
    document
}
