//! The README and the docs: their `console` blocks print what they say, and their links work.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The README, and each page of the docs.
fn pages(project: &Path) -> impl Iterator<Item = PathBuf> {
    let docs = fs::read_dir(project.join("docs")).unwrap();
    let docs = docs.map(|entry| entry.unwrap().path());
    docs.chain([project.join("README.md")])
}

/// Whether `actual` is `expected`, in which a line of `...` stands for any lines.
fn matches(expected: &[&str], actual: &[&str]) -> bool {
    match expected.split_first() {
        None => actual.is_empty(),
        Some((&"...", rest)) => (0..=actual.len()).any(|skipped| matches(rest, &actual[skipped..])),
        Some((line, rest)) => actual.first() == Some(line) && matches(rest, &actual[1..]),
    }
}

#[test]
fn the_examples_print_what_the_docs_say() {
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let programs = Path::new(env!("CARGO_BIN_EXE_gpusolve")).parent().unwrap();
    let (mut count, mut wrong) = (0, Vec::new());
    for page in pages(project) {
        let text = fs::read_to_string(&page).unwrap();
        for block in text
            .split("```console")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap())
        {
            let scratch = tempfile::tempdir().unwrap();
            std::os::unix::fs::symlink(project.join("samples"), scratch.path().join("samples"))
                .unwrap();
            for step in block.split("\n$ ").skip(1) {
                let lines: Vec<_> = step.lines().collect();
                let mut shell = Command::new("sh");
                shell
                    .args(["-c", &format!("PATH=$0:$PATH; exec 2>&1; {}", lines[0])])
                    .arg(programs);
                shell
                    .current_dir(&scratch)
                    .envs(["XDG_CACHE_HOME", "XDG_CONFIG_HOME"].map(|name| (name, scratch.path())));
                let printed = String::from_utf8(shell.output().unwrap().stdout).unwrap();
                if !matches(&lines[1..], &Vec::from_iter(printed.lines())) {
                    wrong.push(format!("{}: $ {}\n{printed}", page.display(), lines[0]));
                }
                count += 1;
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(count >= 10, "only {count} examples were found");
}

/// The anchors that GitHub gives the headings of a page.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let headings = text.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let mut words = heading.trim_start_matches(['#', ' ']).to_lowercase();
        words.retain(|c| c.is_alphanumeric() || " -_".contains(c));
        words.replace(' ', "-")
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_has_every_page() {
    let project = Path::new(env!("CARGO_MANIFEST_DIR"));
    let readme = fs::read_to_string(project.join("README.md")).unwrap();
    let mut wrong = Vec::new();
    for page in pages(project).chain([project.join("CHANGELOG.md")]) {
        let name = page.strip_prefix(project).unwrap().display().to_string();
        assert!(
            name == "README.md" || readme.contains(&format!("({name})")),
            "{name}"
        );
        let text = fs::read_to_string(&page).unwrap();
        let links = text
            .split("](")
            .skip(1)
            .filter_map(|it| it.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => page.clone(),
                _ => page.with_file_name("").join(file),
            };
            if !target.exists()
                || !(anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor))
            {
                wrong.push(format!("{name}: {link}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_man_page_has_its_examples_unfilled_and_its_options() {
    let folder = tempfile::tempdir().unwrap();
    let mut generate = Command::new(env!("CARGO_BIN_EXE_gpusolve"));
    generate.args(["generate", "man"]).arg(folder.path());
    assert!(generate.status().unwrap().success());
    let page = fs::read_to_string(folder.path().join("gpusolve-why.1")).unwrap();
    assert!(
        page.contains(".SH EXAMPLES\n.nf\ngpusolve why dkms "),
        "{page}"
    );
    assert!(
        page.contains("The exit status is 0") && page.contains("secure\\-boot"),
        "{page}"
    );
}
