//! What the calls to gpgv and sqv have in common.

use std::path::Path;
use std::process::{Command, Output, Stdio};

/// The fingerprint of a key that signed, or why none did. A second line says what to do about it.
pub(super) type Verdict = Result<String, String>;

/// A program that runs in `folder`, which holds `keys.gpg`, `signature` and `text`.
pub(super) fn command(program: &str, folder: &Path) -> Command {
    let mut command = Command::new(program);
    (command.current_dir(folder).env("LC_ALL", "C")).stdin(Stdio::null());
    command
}

/// What a program wrote to standard error, on one line.
pub(super) fn complaint(program: &str, output: &Output) -> String {
    let (text, prefix) = (
        String::from_utf8_lossy(&output.stderr),
        [program, ":"].concat(),
    );
    let words = text.split_whitespace().filter(|&word| word != prefix);
    format!("{program} says: {}", words.collect::<Vec<_>>().join(" "))
}
