//! The kinds of value that a lock's fields have, read and written.

use std::fmt::{self, Display, Write};
use std::str::FromStr;

use gpusolve_archive::{Field, Result, Stanza, is_name};

/// Fails on a field that is not among `known`, since it would be lost when the lock is next
/// written.
pub(super) fn only_fields(stanza: Stanza, known: &[&str]) -> Result<()> {
    stanza.fields().try_for_each(|field| match field? {
        field if known.iter().any(|name| field.is(name)) => Ok(()),
        field => Err(field.error("a lock has no such field here; is a blank line missing?")),
    })
}

/// The fields of a stanza that has no others.
pub(super) fn exactly<'a, const N: usize>(
    stanza: Stanza<'a>,
    names: [&str; N],
) -> Result<[Option<Field<'a>>; N]> {
    only_fields(stanza, &names)?;
    stanza.pick(names)
}

/// Fails if `text`, which comes from `field`, has a control character.
pub(super) fn plain_text(field: Field, text: String) -> Result<String> {
    match text.contains(char::is_control) {
        true => Err(field.error("it holds a control character")),
        false => Ok(text),
    }
}

/// A value of one line. An empty one counts as absent.
pub(super) fn line(field: Option<Field>) -> Result<Option<String>> {
    let field = field.filter(|field| !field.value.is_empty());
    field
        .map(|it| plain_text(it, it.text()?.into()))
        .transpose()
}

/// The lines of a field that has an item to a line.
pub(super) fn lines(field: Option<Field>) -> Result<Vec<String>> {
    let Some(field) = field else {
        return Ok(Vec::new());
    };
    let lines = field.text()?.lines().map(str::trim);
    let lines = lines.filter(|line| !line.is_empty());
    lines.map(|line| plain_text(field, line.into())).collect()
}

/// The words of a field, on however many lines.
pub(super) fn words(field: Option<Field>) -> Result<Vec<String>> {
    let text = lines(field)?.join(" ");
    Ok(text.split_whitespace().map(String::from).collect())
}

/// Words that each name an architecture or a package, perhaps with its architecture.
pub(super) fn names(field: Option<Field>) -> Result<Vec<String>> {
    let words = words(field)?;
    match (
        words.iter().find(|it| !it.splitn(2, ':').all(is_name)),
        field,
    ) {
        (Some(bad), Some(field)) => Err(field.error(format_args!("bad name '{bad}'"))),
        _ => Ok(words),
    }
}

/// A value of one line, parsed.
pub(super) fn parsed<T: FromStr<Err: Display>>(field: Option<Field>) -> Result<Option<T>> {
    let text = line(field)?.zip(field);
    let parse = |(text, field): (String, Field)| text.parse().map_err(|cause| field.error(cause));
    text.map(parse).transpose()
}

/// `yes` or `no`, and `default` where the field is absent.
pub(super) fn flag(field: Option<Field>, default: bool) -> Result<bool> {
    match field {
        None => Ok(default),
        Some(field) if field.says("yes") || field.says("no") => Ok(field.says("yes")),
        Some(field) => Err(field.error("expected yes or no")),
    }
}

/// A file's text, in which a dot stands for an empty line.
pub(super) fn text(field: Option<Field>) -> Result<String> {
    Ok(undotted(lines(field)?.iter().map(String::as_str)))
}

/// Joins the lines of a field that holds a file's text, and turns each lone dot into an empty line.
pub(super) fn undotted<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let lines = lines.map(str::trim);
    lines
        .flat_map(|line| [if line == "." { "" } else { line }, "\n"])
        .collect()
}

/// `text` as [`text`] reads it back: without indentation, tabs, or empty lines at its ends.
pub(super) fn normal_text(text: &str) -> String {
    let lines = text.trim().lines();
    lines
        .map(|line| line.trim().replace('\t', " ") + "\n")
        .collect()
}

/// Writes fields, and leaves out those that say nothing.
pub(super) struct Writer<'a>(pub &'a mut dyn Write);

impl Writer<'_> {
    /// Starts a stanza with the field that tells its kind.
    pub fn stanza(&mut self, kind: &str, value: &str) -> fmt::Result {
        writeln!(self.0, "\n{kind}: {value}")
    }

    pub fn line(&mut self, name: &str, value: Option<impl Display>) -> fmt::Result {
        value.map_or(Ok(()), |value| writeln!(self.0, "{name}: {value}"))
    }

    pub fn words(&mut self, name: &str, words: &[String]) -> fmt::Result {
        self.line(name, Some(words.join(" ")).filter(|it| !it.is_empty()))
    }

    pub fn flag(&mut self, name: &str, value: bool, default: bool) -> fmt::Result {
        let word = if value { "yes" } else { "no" };
        self.line(name, (value != default).then_some(word))
    }

    pub fn lines(&mut self, name: &str, items: impl IntoIterator<Item: Display>) -> fmt::Result {
        items
            .into_iter()
            .enumerate()
            .try_for_each(|(at, item)| match at {
                0 => writeln!(self.0, "{name}:\n {item}"),
                _ => writeln!(self.0, " {item}"),
            })
    }

    /// A stanza whose one field holds a file's text.
    pub fn text(&mut self, kind: &str, text: &str) -> fmt::Result {
        if !text.is_empty() {
            writeln!(self.0)?;
        }
        self.lines(
            kind,
            text.lines().map(|it| if it.is_empty() { "." } else { it }),
        )
    }
}
