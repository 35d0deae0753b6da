//! Words and commands for a POSIX shell.

use std::borrow::Cow;
use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use gpusolve_mirror::is_variable_name;

/// The longest command that `sh -c`, and so a `RUN` step, is given. Linux takes 128 KiB for one
/// argument, and this leaves some of it for what a caller adds.
pub const MAX_COMMAND: usize = 127 << 10;

/// The file that several `RUN` steps write a command to, if it is too long for one even compressed.
const PARTS: &str = "/var/tmp/gpusolve.step";

/// `word` as one word of a shell command.
pub fn quote(word: &str) -> Cow<'_, str> {
    // shlex would also quote `=` and `~`, which are plain inside an argument such as `name=1~rc`.
    let plain = |c: char| c.is_ascii_alphanumeric() || "+-./:=_~,".contains(c);
    let expands = word.starts_with(['~', '=']) || word.contains("=~") || word.contains(":~");
    match word.chars().all(plain) && !word.is_empty() && !expands {
        true => word.into(),
        false => shlex::try_quote(word).unwrap_or("''".into()),
    }
}

/// `words` as a shell command: each is [quoted](quote), with spaces between them.
pub fn join(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let words = words.into_iter().map(|it| quote(it.as_ref()).into_owned());
    Vec::from_iter(words).join(" ")
}

/// As [`quote`], but the shell fills in each `${NAME}`, and complains if it is not set, unless
/// `GPUSOLVE_FROM` takes the URL's place. In the login, it percent-encodes the value, which is a
/// token as it was issued.
pub(super) fn quote_url(url: &str) -> String {
    let login_end = url.rfind('@').filter(|_| !url.starts_with("file:"));
    let plain = |value: String| value;
    let encoded =
        |value| format!(r#""$(printf %s {value} | od -An -v -tx1 | tr -d '\n' | tr ' ' %)""#);
    match (url.find("://"), login_end) {
        (Some(start), Some(end)) if start < end => [
            quote_around_variables(&url[..start], &plain),
            quote_around_variables(&url[start..end], &encoded),
            quote_around_variables(&url[end..], &plain),
        ]
        .concat(),
        _ => quote_around_variables(url, &plain),
    }
}

/// `text` as one word, in which `fill` is given the shell's word for each variable's value.
fn quote_around_variables(text: &str, fill: &dyn Fn(String) -> String) -> String {
    let variable = text.split_once("${").and_then(|(before, rest)| {
        let (name, after) = rest
            .split_once('}')
            .filter(|(name, _)| is_variable_name(name))?;
        Some((before, name, after))
    });
    match variable {
        Some((before, name, after)) => {
            let value = fill(format!(
                "\"${{{name}:-${{GPUSOLVE_FROM:?set this or {name}}}}}\""
            ));
            let after = quote_around_variables(after, fill);
            format!("{}{value}{after}", quote(before))
        }
        None => quote(text).into(),
    }
}

/// `command`, compressed if that is what makes it short enough for `sh -c`.
pub(super) fn one_line(command: String) -> String {
    if command.len() <= MAX_COMMAND {
        return command;
    }
    let packed = unpacking(&format!("echo {}", pack(&command)));
    Some(packed)
        .filter(|it| it.len() <= MAX_COMMAND)
        .unwrap_or(command)
}

/// `command` as a `RUN` step. One that is too long is compressed, and takes several if need be.
pub(super) fn run_step(command: &str) -> String {
    /// Docker reads no line of more than 64 KiB.
    const LINE: usize = 4 << 10;
    if command.len() <= MAX_COMMAND {
        return format!("RUN {command}");
    }
    let packed = pack(command);
    let lines = Vec::from_iter(packed.as_bytes().chunks(LINE).map(String::from_utf8_lossy));
    let parts = lines.chunks(MAX_COMMAND / LINE - 1);
    let parts = Vec::from_iter(parts.map(|lines| format!("printf %s {}", lines.join(" \\\n "))));
    if let [only] = &parts[..] {
        return format!("RUN {}", unpacking(only));
    }
    let steps = parts.iter().enumerate().map(|(at, part)| {
        let redirection = if at == 0 { ">" } else { ">>" };
        format!("RUN {part} {redirection}{PARTS}\n")
    });
    let last = unpacking(&format!("{{ cat {PARTS} && rm {PARTS}; }}"));
    format!("{}RUN {last}", String::from_iter(steps))
}

fn pack(command: &str) -> String {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    let bytes = encoder
        .write_all(command.as_bytes())
        .and_then(|()| encoder.finish());
    BASE64_STANDARD.encode(bytes.expect("a vector takes any bytes"))
}

/// A command that runs the packed command which `source` prints. Every system has `base64` and
/// `gzip`, since their packages are Essential.
fn unpacking(source: &str) -> String {
    format!("plan=$({source} | base64 -d | gzip -d) && eval \"$plan\"")
}
