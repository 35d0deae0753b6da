//! Lists of sums from Windows: what `certutil -hashfile` and PowerShell's `Get-FileHash` print.

use super::entry::{Checksum, Entry};
use crate::error::excerpt;
use crate::{Document, Result, words};

/// The properties of `Get-FileHash`. `Select-Object` may have dropped the first, or reordered them.
const COLUMNS: [&[u8]; 3] = [b"Algorithm", b"Hash", b"Path"];
const PATH: usize = 2;

/// The delimiters of `Export-Csv`. With `-UseCulture`, it writes semicolons in much of the world.
const DELIMITERS: &[u8] = b",;\t";

const CERTUTIL_DONE: &[u8] = b"CertUtil: -hashfile command completed successfully.";

/// One file's algorithm, digest and path, and the line that they start on.
struct Row<'a> {
    line: &'a [u8],
    cells: [Vec<u8>; 3],
}

type Lines<'a> = Vec<&'a [u8]>;

/// The error is a line, and what was expected there.
type Rows<'a> = Result<Vec<Row<'a>>, (&'a [u8], &'static str)>;

/// The entries, if the document is such a list.
pub(super) fn read(document: &Document) -> Option<Result<Vec<Entry>>> {
    let lines = || super::sums::lines(document).map(<[u8]>::trim_ascii_end);
    let first = lines().next()?;
    let layout = match first {
        _ if certutil_title(first).is_some() => certutil,
        _ if property(first).is_some() => list,
        _ if positions(&Vec::from_iter(words(first))).is_some() => table,
        _ if DELIMITERS
            .iter()
            .any(|&it| positions(&cells(first, it)).is_some()) =>
        {
            csv
        }
        _ => return None,
    };
    let rows = layout(lines().collect()).map_err(|(line, expected)| {
        document.error_at(
            line,
            format!("expected {expected}, found {}", excerpt(line)),
        )
    });
    Some(rows.and_then(|rows| entries(document, &rows)))
}

fn entries(document: &Document, rows: &[Row]) -> Result<Vec<Entry>> {
    let paths = Vec::from_iter(rows.iter().map(|row| &row.cells[PATH][..]));
    // Absolute Windows paths mean nothing here, so they are taken from the deepest folder that
    // holds them all, and that folder is taken to be the pool.
    let absolute = || paths.iter().filter(|path| is_absolute(path));
    let first = absolute().next().copied().unwrap_or_default();
    let mut folders = (0..=first.len()).rev().map(|end| &first[..end]);
    let holds_all = |it: &&[u8]| it.ends_with(b"\\") && absolute().all(|own| own.starts_with(it));
    let folder = folders.find(holds_all).unwrap_or_default();
    let entry = |Row { cells, .. }: &Row| {
        let [algorithm, digest, path] = cells;
        let is_cut = |cell: &[u8]| cell.ends_with(b"...") || cell.ends_with("…".as_bytes());
        if path.is_empty() || digest.is_empty() || is_cut(path) || is_cut(digest) {
            return Err("the line is cut short; pipe Get-FileHash to Format-List".into());
        }
        let path = match path.starts_with(b"/") {
            true => path.clone(),
            false => with_slashes(path.strip_prefix(folder).unwrap_or(path)),
        };
        Ok::<_, String>(Entry {
            checksum: Checksum::named(algorithm, digest)?,
            ..Entry::anywhere(&path)
        })
    };
    let located = |row| entry(row).map_err(|cause| document.error_at(row.line, cause));
    rows.iter().map(located).collect()
}

fn is_absolute(path: &[u8]) -> bool {
    matches!(path, [_, b':', b'\\', ..] | [b'\\', ..])
}

/// A path from Windows as it is spelled here.
pub(super) fn with_slashes(path: &[u8]) -> Vec<u8> {
    let turned = |&byte: &u8| if byte == b'\\' { b'/' } else { byte };
    path.iter().map(turned).collect()
}

/// The first word of a line, and the rest.
fn first_word(line: &[u8]) -> (&[u8], &[u8]) {
    let (word, rest) = line.split_at(words(line).next().map_or(0, <[u8]>::len));
    (word, rest.trim_ascii_start())
}

/// The algorithm and the name in `SHA256 hash of NAME:`.
fn certutil_title(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let (algorithm, rest) = first_word(line);
    let name = rest.strip_prefix(b"hash of ")?.strip_suffix(b":")?;
    Some((algorithm, name)).filter(|_| algorithm.len() <= "SHA512".len())
}

fn certutil(lines: Lines) -> Rows {
    let mut lines = lines.into_iter().filter(|&line| line != CERTUTIL_DONE);
    let mut rows = Vec::new();
    while let Some(line) = lines.next() {
        let (algorithm, name) = certutil_title(line).ok_or((line, "'SHA256 hash of NAME:'"))?;
        let digest = lines.next().ok_or((line, "a digest after this line"))?;
        // Before Windows 10, the title had one more word and the bytes had spaces between them.
        let old = name
            .strip_prefix(b"file ")
            .filter(|_| digest.contains(&b' '));
        let digest = words(digest).flatten().copied().collect();
        let cells = [algorithm.into(), digest, old.unwrap_or(name).into()];
        rows.push(Row { line, cells });
    }
    Ok(rows)
}

/// Where each of the columns is in a header, if it has a digest's and a path's.
fn positions(header: &[impl AsRef<[u8]>]) -> Option<[Option<usize>; 3]> {
    let is = |name: &[u8], own: &[u8]| name.trim_ascii().eq_ignore_ascii_case(own);
    let positions = COLUMNS.map(|own| header.iter().position(|it| is(it.as_ref(), own)));
    // A stanza's line, such as `Description: Hash Path`, is no header.
    let is_field = header.first()?.as_ref().contains(&b':');
    (!is_field && positions[1..].iter().all(Option::is_some)).then_some(positions)
}

/// The rows under the header, which a list that was appended to repeats.
fn rows<'a>(lines: Lines<'a>, split: impl Fn(&[u8]) -> Vec<Vec<u8>>) -> Vec<Row<'a>> {
    let positions = positions(&split(lines[0])).expect("the first line is a header");
    let is_header = |line| self::positions(&split(line)) == Some(positions);
    let is_filler = |line: &[u8]| line.iter().all(|it| b"- \t,;\"".contains(it));
    let row = |line| {
        let own = split(line);
        let cell = |at: Option<usize>| Some(own.get(at?)?.trim_ascii().into());
        let cells = positions.map(|at| cell(at).unwrap_or_default());
        Row { line, cells }
    };
    let data = lines.iter().copied();
    data.filter(|&it| !is_header(it) && !is_filler(it))
        .map(row)
        .collect()
}

/// The layout of `Format-Table`. Only a path can hold spaces, so it is all the words that the other
/// columns leave.
fn table(lines: Lines) -> Rows {
    let header = Vec::from_iter(words(lines[0]));
    let before = positions(&header)
        .and_then(|it| it[PATH])
        .unwrap_or_default();
    let split = |line: &[u8]| {
        let (mut cells, mut rest) = (Vec::new(), line);
        for _ in 0..before {
            let word;
            (word, rest) = first_word(rest);
            cells.push(word.into());
        }
        for _ in before + 1..header.len() {
            let word = words(rest).last().unwrap_or_default();
            rest = rest[..rest.len() - word.len()].trim_ascii_end();
            cells.insert(before, word.into());
        }
        cells.insert(before, rest.into());
        cells
    };
    Ok(rows(lines, split))
}

fn cells(line: &[u8], delimiter: u8) -> Vec<Vec<u8>> {
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader.has_headers(false).delimiter(delimiter);
    let records = reader.from_reader(line).into_byte_records();
    let record = records.flatten().next().unwrap_or_default();
    record.iter().map(Vec::from).collect()
}

fn csv(lines: Lines) -> Rows {
    let fits = |&it: &u8| positions(&cells(lines[0], it)).is_some();
    let delimiter = DELIMITERS.iter().copied().find(fits);
    let delimiter = delimiter.expect("the first line is a header");
    Ok(rows(lines, |line| cells(line, delimiter)))
}

/// The column and the value in `Hash      : DIGEST`.
fn property(line: &[u8]) -> Option<(usize, &[u8])> {
    let (name, rest) = first_word(line);
    let column = COLUMNS.iter().position(|&own| own == name)?;
    Some((column, rest.strip_prefix(b":")?.trim_ascii_start()))
}

/// The layout of `Format-List`, which continues a long value in the next line.
fn list(lines: Lines) -> Rows {
    let (mut rows, mut column) = (Vec::<Row>::new(), 0);
    let first = property(lines[0]).map(|(column, _)| column);
    for line in lines {
        let own = property(line);
        column = own.map_or(column, |(column, _)| column);
        let cells = Default::default();
        let starts_row = own.is_some() && first == Some(column);
        rows.extend(starts_row.then_some(Row { line, cells }));
        let cell = &mut rows.last_mut().expect("the first line starts a row").cells[column];
        if own.is_some() && !cell.is_empty() {
            return Err((line, "one each of Algorithm, Hash and Path"));
        }
        cell.extend(own.map_or(line, |(_, value)| value));
    }
    Ok(rows)
}
