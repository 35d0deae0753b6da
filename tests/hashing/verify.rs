//! `gpusolve verify`.

use serde_json::json;

use super::*;

fn stanza(name: &str, content: &str) -> String {
    let (size, digest) = (content.len(), sha256(content));
    format!("Package: {name}\nFilename: pool/{name}.deb\nSize: {size}\nSHA256: {digest}\n\n")
}

const INDEX: &str = "mirror/dists/stable/main/binary-amd64/Packages";

/// A mirror with one file of each status.
fn ailing_mirror() -> Scratch {
    let scratch = Scratch::new();
    let index = ["good", "flipped", "short", "lost", "folder"].map(|name| stanza(name, "content"));
    scratch.write(
        INDEX,
        index.concat() + "Package: weak\nFilename: pool/weak.deb\nSize: 0\n",
    );
    let files = [
        ("good", "content"),
        ("flipped", "contenu"),
        ("short", "con"),
        ("weak", ""),
    ];
    for (name, content) in files {
        scratch.write(format!("mirror/pool/{name}.deb"), content);
    }
    scratch.write("mirror/pool/folder.deb/inside", "");
    scratch
}

#[test]
fn every_status_is_told_apart_in_text() {
    let output = ailing_mirror().run(&format!("verify {INDEX}"), 1);
    let (report, account) = text(&output.stdout).split_once("Hashed ").unwrap();
    insta::assert_snapshot!(report, @r"
    corrupt       pool/flipped.deb
    wrong-size    pool/short.deb: 3 bytes, not 7
    missing       pool/lost.deb
    unreadable    pool/folder.deb: it is a folder, not a regular file
    unverifiable  pool/weak.deb: the manifest gives neither SHA-256 nor SHA-512

    6 files: 1 ok, 1 corrupt, 1 wrong-size, 1 missing, 1 unreadable, 1 unverifiable.
    ");
    assert!(account.starts_with("14 B on the CPU ("), "{account}");
    let hint = "gpusolve: --repair URL downloads what is missing or damaged\n";
    assert_eq!(text(&output.stderr), hint);
}

#[test]
fn json_gives_the_same_verdicts_on_the_cpu_and_the_gpu() {
    let scratch = ailing_mirror();
    let cpu = scratch.json(&format!("verify {INDEX}"), 1);
    assert_eq!(cpu["format"], 1);
    assert_eq!(
        cpu["files"][0],
        json!({"path": "pool/good.deb", "status": "ok"})
    );
    let summary = json!({"ok": 1, "corrupt": 1, "wrong-size": 1, "missing": 1, "unreadable": 1, "unverifiable": 1});
    assert_eq!(cpu["summary"], summary);
    assert_eq!(cpu["hashed"], json!({"cpu": 14, "gpu": 0}));
    if scratch.has_adapter() {
        let gpu = scratch.json(&format!("verify {INDEX} --backend gpu"), 1);
        assert_eq!(gpu["files"], cpu["files"]);
        assert_eq!(gpu["hashed"], json!({"cpu": 7, "gpu": 14}));
    }
}

#[test]
fn without_an_adapter_auto_runs_and_gpu_has_no_answer() {
    let scratch = Scratch::new();
    large_file(&scratch);
    finish(&mut without_vulkan(scratch.command("verify SUMS")), 0);
    let output = finish(
        &mut without_vulkan(scratch.command("verify SUMS --backend gpu")),
        2,
    );
    assert!(text(&output.stderr).contains("no GPU adapter: "));
}

#[test]
fn checkpoints_locate_damage_unless_the_cache_is_off() {
    let scratch = Scratch::new();
    let mut content = large_file(&scratch);
    scratch.run("verify SUMS --no-cache", 0);
    assert!(!scratch.path("cache").exists());
    scratch.run("verify SUMS", 0);
    content[100_000] ^= 1;
    scratch.write("large.deb", content);

    let damaged =
        |options| scratch.json(&format!("verify SUMS {options}"), 1)["files"][0]["damaged"].take();
    assert_eq!(damaged(""), json!([[65536, 131072]]));
    assert_eq!(damaged("--no-cache"), json!([]));
    let output = scratch.run("verify SUMS", 1);
    assert!(text(&output.stdout).contains("large.deb: damaged in bytes 65536..131072\n"));
    fs::rename(scratch.path("cache/gpusolve"), scratch.path("moved")).unwrap();
    assert_eq!(damaged("--cache-dir moved"), json!([[65536, 131072]]));
}

#[test]
fn a_run_that_checks_nothing_is_no_pass() {
    let scratch = Scratch::new();
    scratch.write("empty", "");
    scratch.write("Packages", stanza("a", "a") + &stanza("b", "b"));
    for arguments in ["verify empty", "verify Packages --ignore-missing"] {
        assert!(text(&scratch.run(arguments, 1).stderr).contains("no file was verified"));
    }
    scratch.write("a.deb", "a");
    scratch.run("verify Packages", 1);
    let report = scratch.json("verify Packages empty --ignore-missing", 0);
    assert_eq!(report["files"][0]["found_as"], "a.deb");
    scratch.write("b.deb", "c");
    scratch.run("verify Packages --ignore-missing", 1);
}

#[test]
fn bad_input_gives_no_partial_answer() {
    let scratch = Scratch::new();
    scratch.write("pool/a.deb", "a");
    scratch.write("good", stanza("a", "a"));
    scratch.write("escaping", stanza("a", "a").replace("pool/", "../"));
    for (arguments, message) in [
        (
            "good escaping",
            "escaping, line 2: Filename: the path '../a.deb' leads out of the pool",
        ),
        ("good absent", "absent: No such file"),
        ("good --pool nowhere", "nowhere: the pool is not a folder"),
    ] {
        let output = scratch.run(&format!("verify {arguments}"), 2);
        assert!(text(&output.stderr).contains(message), "{output:?}");
        assert_eq!(text(&output.stdout), "");
    }
}

#[test]
fn standard_input_is_a_manifest_or_a_listed_file() {
    let scratch = Scratch::new();
    scratch.write("a", "a");
    finish(
        scratch
            .command("verify -")
            .write_stdin(format!("{}  a\n", sha256("a"))),
        0,
    );
    scratch.write(
        "Packages",
        format!("Filename: -\nSHA256: {}\n", sha256("piped")),
    );
    finish(scratch.command("verify Packages").write_stdin("piped"), 1);
    scratch.write("SUMS", format!("{}  -\n", sha256("piped")));
    finish(scratch.command("verify SUMS").write_stdin("piped"), 0);
    finish(scratch.command("verify SUMS").write_stdin("other"), 1);
    finish(
        scratch
            .command("verify -")
            .write_stdin(format!("{}  -\n", sha256(""))),
        1,
    );
}

#[test]
fn recognised_forms_and_unchecked_signatures_are_announced() {
    let scratch = Scratch::new();
    scratch.write("a.deb", "a");
    let digest = sha256("a");
    let signed = format!(
        "-----BEGIN PGP SIGNED MESSAGE-----\n\nChecksums-Sha256:\n {digest} 1 a.deb\n\
         -----BEGIN PGP SIGNATURE-----\n-----END PGP SIGNATURE-----\n"
    );
    for (manifest, notice) in [
        (
            format!("Package: a Version: 1 Filename: a.deb SHA256: {digest}"),
            "flattened",
        ),
        (
            format!("Binaries\na (a.deb)\nSHA256: {digest}\nSize: 1 bytes"),
            "web page",
        ),
        (signed, "signature was not checked"),
    ] {
        scratch.write("manifest", manifest);
        assert!(text(&scratch.run("verify manifest", 0).stderr).contains(notice));
    }
}

#[test]
fn control_characters_in_names_are_spelled_out() {
    let scratch = Scratch::new();
    scratch.write("SUMS", format!("\\{}  a\x1b[2J\\nok\n", sha256("")));
    let output = scratch.run("verify SUMS", 1);
    assert!(text(&output.stdout).starts_with("missing       a\\u{1b}[2J\\nok\n"));
}

#[test]
fn a_low_limit_on_open_files_fails_no_file() {
    let scratch = Scratch::new();
    let content = large_file(&scratch);
    let line = |copy| {
        scratch.write(format!("{copy}"), &content[..1 << 20]);
        format!("{}  {copy}\n", sha256(&content[..1 << 20]))
    };
    scratch.write("SUMS", (0..150).map(line).collect::<String>());
    let gpu = scratch.has_adapter().then_some("--backend gpu");
    for options in ["--jobs 8", "--jobs 8"].into_iter().chain(gpu) {
        let script = format!("ulimit -n 64 && exec \"$0\" verify SUMS --cache-dir cache {options}");
        let mut shell = Command::new("sh");
        shell
            .current_dir(scratch.path(""))
            .args(["-c", &script, env!("CARGO_BIN_EXE_gpusolve")]);
        finish(&mut shell, 0);
    }
}

#[test]
fn a_forced_kernel_is_the_only_one_that_runs() {
    let scratch = Scratch::new();
    large_file(&scratch);
    for kernel in scratch.json("devices", 0)["kernels"].as_array().unwrap() {
        let arguments = format!(
            "verify SUMS --jobs 3 --kernel {}",
            kernel["name"].as_str().unwrap()
        );
        if kernel["usable"] == true {
            assert_eq!(
                scratch.json(&arguments, 0)["kernels"],
                json!([kernel["name"]])
            );
        } else {
            scratch.run(&arguments, 2);
        }
    }
}
