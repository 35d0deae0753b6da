//! Patterns such as `cuda-*-{major}-{minor}`, which read a series out of a name or a version.
//!
//! Every package that a search meets is tried against two hundred of them. Nearly all tries end
//! because the text lacks one of the pattern's bytes, and nothing has to be compiled at start-up, as
//! regular expressions would.

use serde::Deserialize;

use super::numbers::DriverVersion;

/// What templates have read so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Captures<'a> {
    pub(super) major: Option<u16>,
    pub(super) minor: Option<u16>,
    pub(super) patch: Option<u16>,
    pub(super) driver: Option<DriverVersion>,
    pub(super) branch: Option<u16>,
    pub(super) gfx: Option<&'a str>,
    pub(super) kernel: Option<&'a str>,
    pub(super) flavour: Option<&'a str>,
}

#[derive(Clone, Debug, PartialEq)]
enum Token {
    Literal(String),
    Number,
    Major,
    Minor,
    Patch,
    Rocm,
    Amdgpu,
    Driver,
    Branch,
    Gfx,
    Kernel,
    Flavour,
}

const FIELDS: [(&str, Token); 11] = [
    ("{n}", Token::Number),
    ("{major}", Token::Major),
    ("{minor}", Token::Minor),
    ("{patch}", Token::Patch),
    ("{rocm}", Token::Rocm),
    ("{amdgpu}", Token::Amdgpu),
    ("{driver}", Token::Driver),
    ("{branch}", Token::Branch),
    ("{gfx}", Token::Gfx),
    ("{kernel}", Token::Kernel),
    ("{flavour}", Token::Flavour),
];

/// Templates of which one must match.
#[derive(Deserialize)]
pub(crate) struct Templates(Vec<Template>);

impl Templates {
    pub(crate) fn matches(&self, text: &str) -> bool {
        Text::new(text)
            .first(&self.0, Captures::default())
            .is_some()
    }
}

/// A name or a version, with the set of its bytes.
#[derive(Clone, Copy)]
pub(super) struct Text<'a>(&'a str, u64);

/// One bit for each kind of byte in `text`. All digits are of one kind, and rare bytes share bits.
fn kinds_of_bytes(text: &str) -> u64 {
    let kind = |byte: u8| match byte {
        b'0'..=b'9' => 0,
        b'a'..=b'~' => byte - b'a' + 1,
        _ => 32 + byte % 32,
    };
    text.bytes().fold(0, |set, byte| set | 1 << kind(byte))
}

impl<'a> Text<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self(text, kinds_of_bytes(text))
    }

    /// `known` and what the first matching template reads from the text. An empty list matches all.
    #[inline]
    pub(super) fn first(self, templates: &[Template], known: Captures<'a>) -> Option<Captures<'a>> {
        if templates.is_empty() {
            return Some(known);
        }
        (templates.iter())
            .filter(|template| self.fits(template))
            .find_map(|template| template.read(self.0, known))
    }

    /// Whether [`first`](Self::first) is worth a call.
    #[inline]
    pub(super) fn may_match(self, templates: &[Template]) -> bool {
        templates.is_empty() || templates.iter().any(|template| self.fits(template))
    }

    #[inline]
    fn fits(self, template: &Template) -> bool {
        template.bytes & !self.1 == 0
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Template {
    /// What stands before the first star, and after each.
    pieces: Vec<Vec<Token>>,
    /// The kinds of bytes that every matching text has.
    bytes: u64,
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let pieces: Vec<_> = text.split('*').map(tokens).collect::<Result<_, _>>()?;
        let needed = |token: &Token| match token {
            Token::Literal(literal) => kinds_of_bytes(literal),
            Token::Flavour | Token::Kernel => 0,
            Token::Gfx => kinds_of_bytes("gfx"),
            _ => kinds_of_bytes("0"),
        };
        let bytes = (pieces.iter().flatten()).fold(0, |set, token| set | needed(token));
        Ok(Self { pieces, bytes })
    }
}

fn tokens(mut piece: &str) -> Result<Vec<Token>, String> {
    let mut tokens = Vec::new();
    while !piece.is_empty() {
        let length = match piece.find('{') {
            Some(0) => piece.find('}').map_or(piece.len(), |end| end + 1),
            other => other.unwrap_or(piece.len()),
        };
        let (word, rest) = piece.split_at(length);
        tokens.push(match FIELDS.into_iter().find(|(name, _)| *name == word) {
            Some((_, field)) => field,
            None if word.starts_with('{') => {
                let names = FIELDS.map(|(name, _)| name).join(", ");
                return Err(format!("{word} is none of {names}"));
            }
            None => Token::Literal(word.into()),
        });
        piece = rest;
    }
    Ok(tokens)
}

impl Template {
    /// Each star takes as little as it can. A piece that starts later never ends sooner, so no
    /// earlier star needs a second try, and many stars cost no exponential time.
    fn read<'a>(&self, text: &'a str, known: Captures<'a>) -> Option<Captures<'a>> {
        let (mut at, mut found) = read_piece(&self.pieces[0], text, 0, known)?;
        for (number, piece) in self.pieces.iter().enumerate().skip(1) {
            let is_last = number + 1 == self.pieces.len();
            let possible = |&from: &usize| match piece.first() {
                Some(Token::Literal(next)) => text.as_bytes().get(from) == next.as_bytes().first(),
                Some(_) => true,
                None => !is_last || from == text.len(),
            };
            (at, found) = (at..=text.len())
                .filter(possible)
                .filter_map(|from| read_piece(piece, text, from, found))
                .find(|&(end, _)| !is_last || end == text.len())?;
        }
        (at == text.len()).then_some(found)
    }
}

/// Where tokens that start at `at` end, and `found` with what they read.
fn read_piece<'a>(
    mut tokens: &[Token],
    text: &'a str,
    mut at: usize,
    mut found: Captures<'a>,
) -> Option<(usize, Captures<'a>)> {
    let bytes = text.as_bytes();
    while let Some(token) = tokens.split_off_first() {
        let run = |belongs: fn(&u8) -> bool| {
            text.get(at..at + bytes[at..].iter().take_while(|b| belongs(b)).count())
        };
        // A number is a whole run of digits, never the end of one.
        let digits = || {
            run(u8::is_ascii_digit)
                .filter(|d| !d.is_empty() && (at == 0 || !bytes[at - 1].is_ascii_digit()))
        };
        at += match token {
            Token::Literal(literal) => bytes[at..]
                .starts_with(literal.as_bytes())
                .then_some(literal.len())?,
            Token::Number => digits()?.len(),
            Token::Major | Token::Minor | Token::Patch | Token::Branch => {
                let (number, lengths) = match token {
                    Token::Major => (&mut found.major, 1..=2),
                    Token::Minor => (&mut found.minor, 1..=2),
                    Token::Patch => (&mut found.patch, 1..=2),
                    _ => (&mut found.branch, 3..=3),
                };
                let digits = digits().filter(|digits| lengths.contains(&digits.len()))?;
                *number = digits.parse().ok();
                digits.len()
            }
            Token::Amdgpu => {
                let digits = digits().filter(|digits| digits.len() == 8)?;
                [found.major, found.minor, found.patch] =
                    [0, 2, 4].map(|at| digits[at..at + 2].parse().ok());
                8
            }
            Token::Kernel | Token::Flavour => {
                // Both reach as far as the rest of the template, which is plain text, allows.
                let suffix = match tokens.first() {
                    Some(Token::Literal(suffix)) => &suffix[..],
                    _ => "",
                };
                let word = text.get(at..)?.strip_suffix(suffix)?;
                let is_release = word
                    .trim_start_matches(|c: char| c.is_ascii_digit())
                    .starts_with('.');
                match (token, is_release) {
                    (Token::Kernel, true) => found.kernel = Some(word),
                    (Token::Flavour, false) => found.flavour = Some(word),
                    _ => return None,
                }
                word.len()
            }
            Token::Rocm => {
                let &[major @ b'3'..=b'9', b'0', minor, b'0', patch] = digits()?.as_bytes() else {
                    return None;
                };
                [found.major, found.minor, found.patch] =
                    [major, minor, patch].map(|digit| Some((digit - b'0').into()));
                5
            }
            Token::Driver => {
                let version = run(|byte| byte.is_ascii_digit() || *byte == b'.')
                    .filter(|v| v.find('.') == Some(3))?;
                found.driver = Some(version.parse().ok()?);
                version.len()
            }
            Token::Gfx => {
                found.gfx = Some(
                    run(|byte| byte.is_ascii_hexdigit() || b"gx".contains(byte))
                        .filter(|word| word.starts_with("gfx"))?,
                );
                found.gfx?.len()
            }
        };
    }
    Some((at, found))
}
