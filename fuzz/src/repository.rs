//! Readers of how a repository is named, and of what it and the programs around it send. None of
//! these opens a connection.

use gpusolve_archive::Cleartext;
use gpusolve_archive::apt::{Config, ReleaseFile, SourceLine};
use gpusolve_mirror::fuzzing::{self, Logins};
use gpusolve_mirror::{Address, Release, Repository, Trust};

use crate::document;

/// A `Release` file, its cleartext signature, and an armoured keyring.
pub fn release(data: &[u8]) {
    let Some(document) = document(data) else {
        return;
    };
    let _ = (
        ReleaseFile::recognise(&document),
        fuzzing::key_packets(&document),
    );
    let mut stripped = document.clone();
    let is_signed = stripped.strip_signature();
    assert!(is_signed != Ok(true) || Cleartext::read(&document).is_ok_and(|it| it.is_some()));
    let opened = Trust::Anyone.open(document, None).map(|(text, _)| text);
    for text in opened.into_iter().chain([stripped]) {
        if let Ok(release) = Release::read(&ReleaseFile::new(text)) {
            let _ = (release.expired(), release.premature());
            let mut parts = release.files.keys().flat_map(|path| path.iter());
            assert!(parts.all(|part| part != ".." && part != "/"));
        }
    }
}

/// A URL, and a line of `sources.list`. What a line prints as reads back, and no URL prints with the
/// password that it was given.
pub fn address(data: &[u8]) {
    let Ok(text) = str::from_utf8(data) else {
        return;
    };
    if let Ok(line) = text.parse::<SourceLine>() {
        // The URI is printed as it is, and so would need the quotation marks that it has lost.
        let uri = "file:/a".into();
        let line = SourceLine { uri, ..line };
        assert_eq!(line.to_string().parse(), Ok(line));
    }
    if let Ok(repository) = text.parse::<Repository>() {
        let _ = repository.root("amd64").join(text);
    }
    const MARK: &str = "8f3a61c2";
    if !text.contains(MARK) {
        let printed = match format!("https://user:{MARK}{text}@example.com/a").parse::<Address>() {
            Ok(address) => address.join("b").to_string(),
            Err(error) => error.to_string(),
        };
        assert!(!printed.contains(MARK), "{printed}");
    }
}

/// apt's `auth.conf`, the headers of an HTTP answer, the snapshot service's JSON, and gpgv's status.
pub fn answers(data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let logins = Logins::parse(data);
    // Without a record that asks for it, no login goes out unencrypted.
    let [plain, secure] = ["http://example.com/a", "https://example.com:8443/a%2Bb"];
    assert!(logins.find(&plain.parse().unwrap()).is_none() || text.contains("http://"));
    let _ = logins.find(&secure.parse().unwrap());

    let (first, second) = text.split_once('\n').unwrap_or((&text, ""));
    assert!(fuzzing::content_range(first).is_none_or(|(range, _)| !range.is_empty()));
    let _ = fuzzing::retry_after(first, Some(second));

    let hashes = fuzzing::snapshot_hashes(data, "amd64").concat();
    assert!(hashes.bytes().all(|digit| digit.is_ascii_hexdigit()));

    let config = Config::load("/nonexistent".as_ref(), None).unwrap();
    if let Some(Ok(_)) = fuzzing::read_gpgv_status(&text, &config) {
        assert!(text.contains("[GNUPG:] GOODSIG") && text.contains("[GNUPG:] VALIDSIG"));
    }
}
