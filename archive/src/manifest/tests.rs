//! Each kind of manifest, clean, as people save it, and broken.

use std::fs;
use std::path::Path;

use super::sums::{self, Style};
use super::*;

/// In these texts `@A` and `@B` stand for SHA-256 digests, `@L` for a SHA-512, `@M` for an MD5.
const PACKAGES: &str = "\
Package: driver
Version: 1:2.0-1
Architecture: amd64
Filename: pool/d/driver_2.0-1_amd64.deb
Size: 10
SHA512: @L
SHA256: @A

Package: long
Filename: ./long.deb
Size: 20
SHA512: @L

Package: weak
Filename: weak.deb
Size: 30
MD5sum: @M
";

const CHANGES: &str = "\
Source: tool
Version: 3:1.0
Checksums-Sha256:
 @A 10 tool_1.0_all.deb
Files:
 @M 10 libs optional tool_1.0_all.deb
 @M 20 libs optional tool_1.0.dsc
";

const SOURCES: &str = "\
Package: tool
Directory: pool/t
Checksums-Sha512:
 @L 10 tool.dsc
 @L 20 tool.tar.xz
Checksums-Sha256:
 @B 20 tool.tar.xz
";

const PAGE: &str = "\
tool_1.0_arm64.buildinfo (view)

Build-Date
Fri, 30 Jun 2023 16:05:15 +0000

Binaries

tool (tool_1.0_arm64.deb)
SHA1: @M
SHA256: @A

Size: 44,802,496 bytes
libtool (libtool_1.0_arm64.deb)
SHA256: @B

Size: 7 bytes

Other checksums

Submissions
Signed by
";

const SUMS: &str = "\
# a comment
@A  plain name
@B *binary
@A single
\\@A  back\\\\slash\\nnew\\rline
SHA256 (tag (1).deb) = @B
MD5 (tag (1).deb) = @M
SHA2-256(openssl)= @A
BLAKE2b (blake) = @L
@L  /absolute
@M  ../weak
";

const TABLE: &str = r"
Algorithm       Hash      Path
---------       ----      ----
SHA256          @A       C:\Users\me\a.deb
SHA256          @B       C:\Users\me\sub\b c.deb
";

const LIST: &str = r"
Algorithm : SHA256
Hash      : @A
Path      : C:\Users\me\a.d
            eb

Algorithm : SHA256
Hash      : @B
Path      : C:\Users\me\sub\b c.deb
";

const CSV: &str = r#"#TYPE Microsoft.Powershell.Utility.FileHash
"Algorithm","Hash","Path"
"SHA256","@A","\\server\share\a.deb"
"SHA256","@B","\\server\share\sub\b c.deb"
"#;

const CERTUTIL: &str = r"SHA256 hash of a.deb:
@A
CertUtil: -hashfile command completed successfully.
SHA256 hash of sub\b c.deb:
@B
CertUtil: -hashfile command completed successfully.
";

fn expand(text: &str) -> String {
    let digests = [
        ("@A", "aa", 32),
        ("@B", "bb", 32),
        ("@L", "cc", 64),
        ("@M", "dd", 16),
    ];
    digests
        .iter()
        .fold(text.into(), |text, (mark, byte, count)| {
            text.replace(mark, &byte.repeat(*count))
        })
}

fn read(text: &str) -> Result<Manifest> {
    Manifest::read(Document::from_bytes("m", expand(text))?)
}

fn listed(text: &str) -> Vec<String> {
    let describe = |entry: &Entry| {
        let checksum = match &entry.checksum {
            Some(Checksum::Sha256(digest)) => format!("256:{:x}", digest[31]),
            Some(Checksum::Sha512(digest)) => format!("512:{:x}", digest[63]),
            None => "weak".into(),
        };
        let size = entry.size.map(|size| size.to_string());
        let cache_name = entry
            .cache_name
            .as_ref()
            .map(|name| name.display().to_string());
        let parts = [
            Some(entry.path.display().to_string()),
            size,
            Some(checksum),
            cache_name,
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("|")
    };
    read(text).unwrap().entries.iter().map(describe).collect()
}

fn signed(text: &str) -> String {
    format!(
        "-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA512\n\n{text}\n\
         -----BEGIN PGP SIGNATURE-----\n\nAAAA\n-----END PGP SIGNATURE-----\n"
    )
}

#[test]
fn each_kind_lists_its_files() {
    let driver = "pool/d/driver_2.0-1_amd64.deb|10|256:aa|driver_1%3a2.0-1_amd64.deb";
    assert_eq!(
        listed(PACKAGES),
        [driver, "./long.deb|20|512:cc", "weak.deb|30|weak"]
    );
    let tool = "tool_1.0_all.deb|10|256:aa|tool_3%3a1.0_all.deb";
    assert_eq!(listed(CHANGES), [tool, "tool_1.0.dsc|20|weak"]);
    assert_eq!(
        listed(SOURCES),
        ["pool/t/tool.tar.xz|20|256:bb", "pool/t/tool.dsc|10|512:cc"]
    );
    assert_eq!(
        listed(PAGE),
        [
            "tool_1.0_arm64.deb|44802496|256:aa",
            "libtool_1.0_arm64.deb|7|256:bb"
        ]
    );
    let sums = [
        "plain name|256:aa",
        "binary|256:bb",
        "single|256:aa",
        "back\\slash\nnew\rline|256:aa",
        "tag (1).deb|256:bb",
        "openssl|256:aa",
        "blake|weak",
        "/absolute|512:cc",
        "../weak|weak",
    ];
    assert_eq!(listed(SUMS), sums);

    let flat = PACKAGES.split("\n\n").next().unwrap().replace('\n', " ");
    assert_eq!(listed(&flat), [driver]);
    assert_eq!(read(&flat).unwrap().kind, Kind::Flattened);
}

#[test]
fn sums_are_read_as_other_programs_write_them() {
    let spaced = |byte| format!("{byte} ").repeat(32);
    let old_certutil = (CERTUTIL.replace("hash of", "hash of file"))
        .replace("@A", &spaced("aa"))
        .replace("@B", &spaced("bb"));
    for text in [
        TABLE,
        LIST,
        CSV,
        CERTUTIL,
        &old_certutil,
        &CSV.replace(',', ";").replace('"', ""),
        &LIST.replace("Algorithm : SHA256\n", ""),
        "Path       Hash\n----       ----\na.deb      @A\nsub\\b c.deb @B\n",
        "PATH,HASH,Notes\na.deb,@A,\n,,\nsub/b c.deb,@B,\"x, y\"\n",
        "; made by a tool\n;\n@A *a.deb\n; more\n@B *sub/b c.deb\n",
        "@A  a.deb\0@B  sub/b c.deb\0",
        "SHA256 (a.deb) = @A\0SHA256 (sub/b c.deb) = @B\0",
    ] {
        for text in [text, &text.replace('\n', "\r\n")] {
            assert_eq!(
                listed(text),
                ["a.deb|256:aa", "sub/b c.deb|256:bb"],
                "{text}"
            );
        }
    }
    assert_eq!(listed("@A  new\n#line\\n\0"), ["new\n#line\\n|256:aa"]);
    assert_eq!(listed(r"@A *.\sub\a.deb"), ["./sub/a.deb|256:aa"]);

    let pool = tempfile::tempdir().unwrap();
    touch(pool.path(), "sub/a");
    touch(pool.path(), r"sub\b");
    let manifest = read("@A  sub\\a\n@B  sub\\b\n").unwrap();
    assert_eq!(located(&manifest, pool.path()), ["sub/a", r"sub\b"]);
}

#[test]
fn a_digest_alone_is_for_the_file_that_its_list_is_named_after() {
    for (name, text) in [("d/a.deb.sha256", "@A\r\n"), ("a.deb.SHA512SUM.txt", "@L")] {
        let manifest = Manifest::read(Document::from_bytes(name, expand(text)).unwrap()).unwrap();
        assert_eq!(*manifest.entries[0].path, *"a.deb");
        assert!(manifest.entries[0].checksum.is_some());
    }
    let two = Document::from_bytes("a.sha256", expand("@A\n@B\n")).unwrap();
    assert!(Manifest::read(two).is_err());
}

#[test]
fn saving_or_signing_a_manifest_changes_nothing() {
    for text in [PACKAGES, CHANGES, SOURCES, PAGE, SUMS] {
        let saved = [
            text.replace('\n', "\r\n"),
            format!("\u{feff}{text}"),
            format!("\n\n{text}\n \n"),
            text.trim_end().into(),
            text.replace("@A", &"AA".repeat(32)),
            text.replace("SHA256", "sha256")
                .replace("Filename", "FILENAME"),
            signed(text),
            signed(text).replace('\n', "\r\n"),
        ];
        for variant in saved {
            assert_eq!(listed(&variant), listed(text), "{variant}");
        }
        assert!(read(&signed(text)).unwrap().signed && !read(text).unwrap().signed);
    }
}

#[test]
fn a_fault_names_its_line_and_cause() {
    let cases = [
        (
            PACKAGES.replace("pool/d/", "pool/../../"),
            4,
            "leads out of the pool",
        ),
        (
            PACKAGES.replace("pool/d/", "/etc/"),
            4,
            "leads out of the pool",
        ),
        (PACKAGES.replace("./long.deb", ""), 10, "not a file's name"),
        (PACKAGES.replace("@A", "abc"), 7, "not a SHA-256 digest"),
        (PACKAGES.replace("20", "-20"), 11, "not a size"),
        (PACKAGES.replace("\n\n", "\n"), 8, "blank line missing"),
        (
            PACKAGES.replace("Filename: weak.deb\n", ""),
            14,
            "names no file",
        ),
        (
            SOURCES.replace("pool/t", "../t"),
            7,
            "leads out of the pool",
        ),
        (SOURCES.replace("pool/t", ""), 7, "leads out of the pool"),
        (
            format!("{SOURCES} @A 20 tool.tar.xz\n"),
            8,
            "another digest",
        ),
        (CHANGES.replace("@M 10", "@M 11"), 6, "another size"),
        (
            CHANGES.replace("@A 10", "@A"),
            4,
            "expected 'DIGEST SIZE NAME'",
        ),
        (
            CHANGES.replace("10 tool", "10 ../tool"),
            4,
            "leads out of the pool",
        ),
        (signed(CHANGES) + "Files:\n", 16, "after the signature"),
        (
            PAGE.replace("(libtool", "(../libtool"),
            13,
            "leads out of the pool",
        ),
        (PAGE.replace("Size: 7 bytes", ""), 13, "cut off"),
        (
            PAGE.replace("libtool (libtool_1.0_arm64.deb)", ""),
            14,
            "a second 'SHA256'",
        ),
        (SUMS.replace("@B *", "0@B *"), 3, "not a SHA-256 digest"),
        (SUMS.replace("@A single", "@A"), 4, "a file's name"),
        (
            SUMS.replace("@A single", "junk"),
            4,
            "expected 'DIGEST  NAME'",
        ),
        (SUMS.replace("\\rline", "\\tline"), 5, "unknown escape"),
        ("@A  a\0@B  b".into(), 1, "NUL"),
        ("@A  a\n\0\0".into(), 2, "expected 'DIGEST  NAME'"),
        ("@A\n".into(), 1, "FILE.sha256"),
        (TABLE.replace("b c.deb", "b..."), 5, "Format-List"),
        (LIST.replace("Hash      : @B\n", ""), 7, "cut short"),
        (
            LIST.replace("\nAlgorithm : SHA256\nHash      : @B", "Hash : @B"),
            6,
            "one each",
        ),
        (CSV.replace("\"@B\",", ""), 4, "cut short"),
        (CERTUTIL.replace("@A", "abc"), 1, "not a SHA-256"),
        (
            format!("{CERTUTIL}CertUtil: -hashfile command FAILED"),
            7,
            "hash of NAME",
        ),
        (SUMS.replace('\n', "\r"), 1, "CR alone"),
        (CHANGES.replace('\n', "\r"), 1, "CR alone"),
    ];
    for (text, line, cause) in cases {
        let error = read(&text).expect_err(&text);
        assert!(
            error.line == Some(line) && error.cause.contains(cause),
            "{error} in\n{text}"
        );
    }
}

#[test]
fn a_written_line_reads_back() {
    for name in [
        "plain",
        " space",
        "*star",
        "a) = b",
        "back\\n",
        "new\nline\r",
    ] {
        for style in [Style::Text, Style::Binary, Style::Tag] {
            let line = String::from_utf8(sums::line(name.as_ref(), &[0xaa; 32], style, true));
            assert_eq!(listed(&line.unwrap()), [format!("{name}|256:aa")]);
        }
    }
}

fn located(manifest: &Manifest, pool: &Path) -> Vec<String> {
    let names = manifest.locate(pool, manifest.layout(pool));
    names.iter().map(|it| it.display().to_string()).collect()
}

fn touch(root: &Path, path: &str) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::write(root.join(path), "").unwrap();
}

#[test]
fn a_file_is_sought_at_its_path_then_its_base_name_then_apts_name() {
    let pool = tempfile::tempdir().unwrap();
    let manifest = read(PACKAGES).unwrap();
    let own = "pool/d/driver_2.0-1_amd64.deb";
    assert_eq!(located(&manifest, pool.path())[0], own);
    for name in ["driver_1%3a2.0-1_amd64.deb", "driver_2.0-1_amd64.deb", own] {
        touch(pool.path(), name);
        assert_eq!(located(&manifest, pool.path())[0], name);
    }
}

#[test]
fn only_a_download_folder_is_searched_by_base_name() {
    let own = "pool/d/driver_2.0-1_amd64.deb";
    let sums = format!("@A  {own}");
    for (text, mark) in [
        (PACKAGES, "pool/other.deb"),
        (PACKAGES, "dists/stable/Release"),
        (PACKAGES, "InRelease"),
        (&sums, "notes"),
    ] {
        let pool = tempfile::tempdir().unwrap();
        touch(pool.path(), "driver_2.0-1_amd64.deb");
        touch(pool.path(), mark);
        assert_eq!(located(&read(text).unwrap(), pool.path())[0], own);
    }
}

#[test]
fn a_listed_file_does_not_stand_in_for_a_lost_namesake() {
    let pool = tempfile::tempdir().unwrap();
    touch(pool.path(), "LICENSE");
    let manifest = read("@A  ./LICENSE\n@A  lost/LICENSE\n").unwrap();
    assert_eq!(
        located(&manifest, pool.path()),
        ["./LICENSE", "lost/LICENSE"]
    );
}

#[test]
fn spaces_after_a_name_count_only_if_the_file_has_them() {
    let pool = tempfile::tempdir().unwrap();
    for name in ["d/plain", "d/spaced ", "d/spaced", "d/twin"] {
        touch(pool.path(), name);
    }
    let manifest = read("@A  d/plain \t\n@A  d/spaced \n@A  d/twin \n@A  d/twin\n").unwrap();
    assert_eq!(
        located(&manifest, pool.path()),
        ["d/plain", "d/spaced ", "d/twin ", "d/twin"]
    );
}

#[test]
fn the_default_pool_is_the_folder_or_the_repositorys_root() {
    let root = tempfile::tempdir().unwrap();
    touch(root.path(), "dists/stable/images/binary");
    for (text, path, pool) in [
        (PACKAGES, "flat/Packages", "flat"),
        (PACKAGES, "dists/stable/main/binary-amd64/Packages", ""),
        (PACKAGES, "dists/site/debs/Packages", "dists/site/debs"),
        (PACKAGES, "dists/site/debs/Release", "dists/site/debs"),
        (PACKAGES, "dists/stable/Release", ""),
        (PACKAGES, "dists/stable/../../flat/Packages", "flat"),
        (
            SUMS,
            "dists/stable/images/SHA256SUMS",
            "dists/stable/images",
        ),
    ] {
        touch(root.path(), path);
        let found = read(text)
            .unwrap()
            .default_pool(&root.path().join(path))
            .unwrap();
        assert_eq!(
            found.canonicalize().unwrap(),
            root.path().join(pool).canonicalize().unwrap()
        );
    }
}
