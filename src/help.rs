//! The layout of `--help`: commands in groups, and each command's examples before its options.

use clap::{Arg, ArgAction, Command};

/// The commands, under the headings of the first page of help.
const GROUPS: [(&str, &[&str]); 4] = [
    ("Plan and install", &["plan", "install", "why", "matrix"]),
    ("Find faults", &["audit", "check"]),
    ("Mirror", &["mirror", "fetch", "verify"]),
    ("Other", &["hash", "devices", "edsp", "cache", "generate"]),
];

/// The heading of the options that say what is printed.
pub const OUTPUT: &str = "Output";

/// How each page opens. A command's `after_help` has its examples, and then any notes.
const OPENING: &str = "{about}{after-help}\n\n{usage-heading} {usage}\n\n";

/// `program` with the layout of its help.
pub fn lay_out(program: Command) -> Command {
    let commands =
        String::from_iter(GROUPS.map(|(heading, names)| group(&program, heading, names)));
    let style = *program.get_styles().get_header();
    // clap's long form of help takes three lines an option, so both flags give the short form.
    let help = Arg::new("help")
        .short('h')
        .long("help")
        .help("Print help")
        .action(ArgAction::HelpShort)
        .help_heading(OUTPUT)
        .display_order(usize::MAX)
        .global(true);
    program
        .disable_help_flag(true)
        .arg(help)
        .help_template(format!(
            "{OPENING}{commands}{style}Options:{style:#}\n{{options}}"
        ))
        .mut_subcommands(lay_out_command)
}

/// The paragraph that lists the commands called `names`.
fn group(program: &Command, heading: &str, names: &[&str]) -> String {
    let styles = program.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let lines = names.iter().filter_map(|name| {
        let about = program.find_subcommand(name)?.get_about()?;
        Some(format!("  {literal}{name:<10}{literal:#}{about}\n"))
    });
    format!(
        "{header}{heading}:{header:#}\n{}\n",
        String::from_iter(lines)
    )
}

/// A command with the layout of its own page.
pub fn lay_out_command(command: Command) -> Command {
    command.help_template([OPENING, "{all-args}"].concat())
}

/// For `mut_args`: leaves out of a command's help the options that come with a shared set, and
/// that mean nothing to this command.
pub fn hide(options: &'static [&str]) -> impl Fn(Arg) -> Arg {
    |option| match options.contains(&option.get_long().unwrap_or_default()) {
        true => option.hide(true),
        false => option,
    }
}

#[cfg(test)]
mod tests {
    use crate::command;

    /// Parses each line of `text` that runs gpusolve, and counts them.
    fn parse_examples(text: &str) -> usize {
        let text = text.replace("\\\n", "");
        let examples = text.lines().filter_map(|line| {
            let last = line.trim().rsplit("| gpusolve ").next()?;
            let last = last.trim_start_matches("sudo ");
            match line.contains("| gpusolve ") {
                true => Some(last),
                false => last.strip_prefix("gpusolve "),
            }
        });
        let parse = |line: &str| {
            // In a help text, three spaces set a remark apart from its command.
            let remark = line
                .rfind("   ")
                .filter(|&at| line[at..].trim().starts_with(char::is_alphabetic));
            let words = shlex::split(&line[..remark.unwrap_or(line.len())]).unwrap();
            let words = words
                .iter()
                .take_while(|it| !it.starts_with(['>', '<', '|']));
            let words = ["gpusolve"].into_iter().chain(words.map(String::as_str));
            if let Err(error) = command().try_get_matches_from(words) {
                panic!("{line}\n{error}");
            }
        };
        examples.map(parse).count()
    }

    fn help(words: &[&str]) -> String {
        let words = [&["gpusolve"], words, &["--help"]].concat();
        let page = command().try_get_matches_from(words).unwrap_err();
        assert_eq!(page.exit_code(), 0, "{page}");
        page.to_string()
    }

    #[test]
    fn each_command_is_in_one_group_and_its_help_opens_with_examples_that_parse() {
        let first_page = help(&[]);
        assert!(parse_examples(first_page.split("Usage:").next().unwrap()) >= 4);
        for command in command().get_subcommands() {
            let name = command.get_name();
            assert_eq!(first_page.matches(&format!("\n  {name:<10}")).count(), 1);
            let page = help(&[name]);
            let opening = page.split("Usage:").next().unwrap();
            assert!(
                first_page.contains(opening.lines().next().unwrap()),
                "{page}"
            );
            assert_eq!(opening.lines().nth(2), Some("Examples:"), "{page}");
            assert!(parse_examples(opening) > 0 || name == "edsp", "{page}");
        }
    }

    #[test]
    fn a_page_lists_only_the_options_that_its_command_uses() {
        for (name, option, is_used) in [
            ("plan", "--status <", true),
            ("install", "--status <", false),
            ("check", "--preferences <", false),
            ("verify", "--cache-dir <", true),
            ("hash", "--cache-dir <", false),
            ("audit", "--verbose", true),
            ("why", "--verbose", false),
        ] {
            assert_eq!(help(&[name]).contains(option), is_used, "{name} {option}");
        }
    }

    #[test]
    fn the_commands_in_the_docs_parse() {
        let pages = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/docs")).unwrap();
        let pages = pages.map(|page| std::fs::read_to_string(page.unwrap().path()).unwrap());
        let pages: String = pages.chain([include_str!("../README.md").into()]).collect();
        let blocks = pages
            .split("```sh")
            .skip(1)
            .map(|rest| rest.split("```").next().unwrap());
        assert!(blocks.map(parse_examples).sum::<usize>() >= 10);
    }
}
