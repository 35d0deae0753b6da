//! The stanzas of files that people type for apt, which it reads more laxly than an index.

use std::fmt::Display;

use crate::{Document, Error, Result};

/// One stanza of a preferences or a `.sources` file.
pub(super) struct Record<'a> {
    document: &'a Document,
    /// The number of its first line.
    line: usize,
    fields: Vec<RecordField>,
}

struct RecordField {
    name: String,
    value: String,
    line: usize,
}

/// The records of a file. As in apt, a comment may stand anywhere, only an empty line ends a
/// record, and the last of two fields with one name counts. Each field that apt would ignore for
/// such a reason adds to `notices`.
pub(super) fn records<'a>(
    document: &'a Document,
    notices: &mut Vec<String>,
) -> Result<Vec<Record<'a>>> {
    let text = String::from_utf8_lossy(document.bytes());
    let lines = (1..).zip(text.split('\n').map(|line| line.trim_end_matches('\r')));
    let mut lines = lines.filter(|(_, text)| !text.starts_with('#'));
    let mut records = vec![Record::new(document)];
    while let Some((line, text)) = lines.next() {
        let Some(record) = records.last_mut().filter(|_| !text.is_empty()) else {
            records.push(Record::new(document));
            continue;
        };
        if text.starts_with(|c: char| c.is_ascii_whitespace()) {
            if let Some(field) = record.fields.last_mut() {
                field.value += &format!("\n{text}");
            }
            continue;
        }
        let mut notice = |cause: &str| notices.push(error(document, line, cause).to_string());
        let Some((name, value)) = text.split_once(':') else {
            // apt takes all up to the next colon for the name of a field.
            let cause = "expected 'Field: value'";
            lines
                .find(|(_, text)| text.contains(':'))
                .ok_or_else(|| error(document, line, cause))?;
            notice(&format!("{cause}; as in apt, this hides the next field"));
            continue;
        };
        let name = name.trim_ascii_end();
        if record.find(name).is_some() && !name.eq_ignore_ascii_case("Explanation") {
            notice(&format!(
                "as in apt, this {name} field replaces the one before it; is an empty line missing?"
            ));
        }
        if record.fields.is_empty() {
            record.line = line;
        }
        record.fields.push(RecordField {
            name: name.into(),
            value: value.into(),
            line,
        });
    }
    records.retain(|record| !record.fields.is_empty());
    Ok(records)
}

fn error(document: &Document, line: usize, cause: impl Display) -> Error {
    Error {
        line: Some(line),
        ..Error::new(document.name(), cause)
    }
}

impl<'a> Record<'a> {
    fn new(document: &'a Document) -> Self {
        Self {
            document,
            line: 1,
            fields: Vec::new(),
        }
    }

    fn find(&self, name: &str) -> Option<&RecordField> {
        self.fields
            .iter()
            .rfind(|field| field.name.eq_ignore_ascii_case(name))
    }

    /// The value of a field, trimmed.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        Some(self.find(name)?.value.trim_ascii())
    }

    /// The file and the line, for a message.
    pub(super) fn place(&self) -> String {
        format!("{}, line {}", self.document.name(), self.line)
    }

    /// An error on the record's first line.
    pub(super) fn error(&self, cause: impl Display) -> Error {
        error(self.document, self.line, cause)
    }

    /// An error on the line of a field.
    pub(super) fn error_in(&self, name: &str, cause: impl Display) -> Error {
        let line = self.find(name).map_or(self.line, |field| field.line);
        error(self.document, line, format_args!("{name}: {cause}"))
    }
}
