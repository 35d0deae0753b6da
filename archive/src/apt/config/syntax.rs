//! The syntax of apt's configuration files, read as leniently as apt reads it.

use crate::apt::words::{next_word, unquote};
use crate::{Document, Result};

const DIRECTIVES: [&str; 3] = ["#clear", "#include", "#x-apt-configure-index"];

pub(super) enum Statement {
    /// An option's full name, which ends in `::` for an item of a list, and its value.
    Set(String, String),
    Include(String),
    Clear(String),
}

/// The statements of a file, each with the line that it starts on.
pub(super) fn statements(document: &Document) -> Result<Vec<(&[u8], Statement)>> {
    let (mut statements, mut scopes) = (Vec::new(), Vec::new());
    let (mut pending, mut start, mut in_comment) = (String::new(), document.bytes(), false);
    for line in document.bytes().split(|&byte| byte == b'\n') {
        let mut quoted = false;
        for c in without_comments(&String::from_utf8_lossy(line), &mut in_comment).chars() {
            if pending.trim_ascii_start().is_empty() {
                pending.clear();
                start = line;
            }
            quoted ^= c == '"';
            if quoted || !matches!(c, ';' | '{' | '}') {
                pending.push(c);
                continue;
            }
            let statement = statement(pending.trim_ascii(), c, &mut scopes);
            let statement = statement.map_err(|cause| document.error_at(start, cause))?;
            statements.extend(statement.map(|statement| (start, statement)));
            pending.clear();
        }
        pending.push(' ');
    }
    match pending.matches('"').count() % 2 {
        _ if pending.trim_ascii().is_empty() => Ok(statements),
        0 => Err(document.error_at(start, "this statement has no closing semicolon")),
        _ => Err(document.error_at(start, "a quotation mark is not closed")),
    }
}

/// `line` without its comments. `in_comment` carries an open `/*` from line to line. As in apt, a
/// `//` or `#` comment is cut off first, even where it starts inside `/* */`.
fn without_comments(mut line: &str, in_comment: &mut bool) -> String {
    if *in_comment {
        let Some((_, after)) = line.split_once("*/") else {
            return String::new();
        };
        (line, *in_comment) = (after, false);
    }
    let is_directive = |text: &str| DIRECTIVES.iter().any(|name| text.starts_with(name));
    let is_comment =
        |text: &str| text.starts_with("//") || text.starts_with('#') && !is_directive(text);
    line = &line[..find_unquoted(line, is_comment).unwrap_or(line.len())];
    let mut text = String::new();
    while let Some(at) = find_unquoted(line, |text| text.starts_with("/*")) {
        text += &line[..at];
        let after = line[at + 2..].split_once("*/").map(|(_, after)| after);
        (line, *in_comment) = (after.unwrap_or_default(), after.is_none());
    }
    text + line
}

/// The first place outside quotation marks where the rest of `line` is what `wanted` accepts.
fn find_unquoted(line: &str, wanted: impl Fn(&str) -> bool) -> Option<usize> {
    let mut quoted = false;
    let mut places = line.char_indices();
    let found = places.find(|&(at, c)| {
        quoted ^= c == '"';
        !quoted && wanted(&line[at..])
    });
    found.map(|(at, _)| at)
}

/// Reads the `text` before a semicolon or a brace. A brace also adds a name to `scopes`, or takes
/// the last one off.
fn statement(
    mut text: &str,
    terminator: char,
    scopes: &mut Vec<String>,
) -> Result<Option<Statement>, &'static str> {
    let full_name = |last: &str| [&scopes[..], &[last.into()]].concat().join("::");
    let name = next_word(&mut text)?.map(unquote);
    let statement = match (name.as_deref(), value(text.trim_ascii())?) {
        (Some("#include"), Some(path)) => Some(Statement::Include(path)),
        (Some("#clear"), Some(key)) => Some(Statement::Clear(key)),
        (Some(name), Some(value)) => Some(Statement::Set(full_name(name), value)),
        (Some(item), None) if terminator != '{' => Some(Statement::Set(full_name(""), item.into())),
        _ => None,
    };
    match terminator {
        '{' => scopes.push(name.ok_or("this block has no name")?),
        '}' => drop(scopes.pop()),
        _ => {}
    }
    Ok(statement)
}

/// An option's value: one word, or any number of quoted strings, which are joined with spaces.
fn value(mut text: &str) -> Result<Option<String>, &'static str> {
    let pieces: Vec<_> = text.split('"').collect();
    let all_quoted = pieces
        .iter()
        .step_by(2)
        .all(|between| between.trim_ascii().is_empty());
    if all_quoted && pieces.len() % 2 == 1 {
        let piece = |(at, piece): (usize, &&str)| match at % 2 == 0 && !piece.is_empty() {
            true => " ".to_owned(),
            false => (*piece).to_owned(),
        };
        return Ok((!text.is_empty()).then(|| pieces.iter().enumerate().map(piece).collect()));
    }
    let word = next_word(&mut text)?;
    match text.is_empty() {
        true => Ok(word.map(unquote)),
        false => Err("expected 'Name \"value\";'; is a semicolon missing?"),
    }
}
