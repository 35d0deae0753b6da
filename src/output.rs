//! Standard output and standard error, and how all commands write sizes and counts.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::Context;
use console::Term;
use gpusolve_archive::mapped;

static QUIET: AtomicBool = AtomicBool::new(false);

/// Warnings that the result is expected to include. See [`defer_notices`].
static PENDING: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Turns `--quiet` on or off.
pub fn set_quiet(quiet: bool) {
    QUIET.store(quiet, Ordering::Relaxed);
}

/// Whether progress and remarks are to be left out.
pub fn is_quiet() -> bool {
    QUIET.load(Ordering::Relaxed)
}

/// Prints a result. A closed pipe is no error, and must not change the exit status: a failed
/// verification piped into `head` has still failed.
pub fn print(text: &str) -> anyhow::Result<()> {
    print_bytes(text.as_bytes())
}

/// As [`print`], for a result that need not be UTF-8. No result is printed that may come from a
/// file that changed while it was read.
pub fn print_bytes(bytes: &[u8]) -> anyhow::Result<()> {
    mapped::check()?;
    let mut out = io::stdout().lock();
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write to standard output"),
    }
}

/// Prints the fields of `body` as one JSON document, after the format's version.
pub fn print_json(body: impl serde::Serialize) -> anyhow::Result<()> {
    #[derive(serde::Serialize)]
    struct Document<T> {
        format: u32,
        #[serde(flatten)]
        body: T,
    }
    print(&(serde_json::to_string_pretty(&Document { format: 1, body })? + "\n"))
}

/// As [`notice`], for a message that is no warning, so that `--quiet` leaves it out.
pub fn remark(message: impl Display) {
    if !is_quiet() {
        notice(message);
    }
}

/// Writes a warning or an error to standard error. Indented lines may be there to be copied, and
/// are not wrapped.
pub fn notice(message: impl Display) {
    let (message, width) = (format!("gpusolve: {message}"), width(&Term::stderr()));
    let lines = message.split('\n').map(|line| {
        let width = width.filter(|_| !line.starts_with(' '));
        wrap(&printable(line), width, "", "  ")
    });
    // With standard error closed there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{}", lines.collect::<Vec<_>>().join("\n"));
}

/// Keeps warnings back until the run ends, so that a result which includes them can
/// [drop](drop_pending_notices) them, and they are not printed twice.
pub fn defer_notices(messages: Vec<String>) {
    let mut pending = pending();
    for message in messages {
        if !pending.contains(&message) {
            pending.push(message);
        }
    }
}

/// Forgets those of the deferred warnings that are among `printed`.
pub fn drop_pending_notices(printed: &[String]) {
    pending().retain(|message| !printed.contains(message));
}

/// Prints the deferred warnings that no result has included.
pub fn print_pending_notices() {
    pending().drain(..).for_each(notice);
}

fn pending() -> MutexGuard<'static, Vec<String>> {
    PENDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The columns of a terminal. Output to a file has no width, so that it can be searched.
pub fn width(term: &Term) -> Option<usize> {
    term.size_checked().map(|(_, columns)| columns.into())
}

/// `text` after `first`, broken between words to fit `width`, with `later` before each further line.
pub fn wrap(text: &str, width: Option<usize>, first: &str, later: &str) -> String {
    let Some(width) = width else {
        return [first, text].concat();
    };
    let options = textwrap::Options::new(width)
        .initial_indent(first)
        .subsequent_indent(later)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    textwrap::fill(text, options)
}

/// `text` with its control characters spelled out, so that input cannot drive a terminal.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let spell = |c: char| match c.is_control() {
        true => c.escape_default().to_string(),
        false => c.to_string(),
    };
    text.chars().map(spell).collect()
}

/// A size in decimal units, as apt counts them: `734 B`, `12.3 kB`, `3,020 MB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        0..1_000 => format!("{bytes} B"),
        1_000..999_950 => format!("{:.1} kB", bytes as f64 / 1e3),
        999_950..99_950_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!(
            "{} MB",
            thousands(bytes.saturating_add(500_000) / 1_000_000)
        ),
    }
}

/// `1234567` as `1,234,567`.
pub fn thousands(number: u64) -> String {
    match number {
        0..1_000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1_000), number % 1_000),
    }
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", thousands(number as u64))
}

/// Each of `lines` on an indented line of its own, to follow the first line of a notice.
pub fn indented(lines: &[String]) -> String {
    lines.iter().map(|line| format!("\n  {line}")).collect()
}

/// `5 ok, 1 corrupt`: the first of `counts` even if it is zero, and the others unless they are.
pub fn tally(counts: impl IntoIterator<Item = (impl Display, usize)>) -> String {
    let counts = counts.into_iter().enumerate();
    let shown = counts.filter(|(at, (_, count))| *at == 0 || *count > 0);
    let parts = shown.map(|(_, (name, count))| format!("{} {name}", thousands(count as u64)));
    Vec::from_iter(parts).join(", ")
}

#[cfg(test)]
mod tests {
    use super::wrap;

    #[test]
    fn only_a_terminal_gets_wrapped_lines_and_no_name_is_broken() {
        let text = "cuda-toolkit-12-4 is here ";
        assert_eq!(wrap(text, None, "> ", "  "), "> cuda-toolkit-12-4 is here ");
        assert_eq!(
            wrap(text, Some(12), "> ", "  "),
            "> cuda-toolkit-12-4\n  is here"
        );
    }
}
