//! A plan as shell commands that need only what every Debian and Ubuntu system has.

use gpusolve_archive::apt::{Base, Inputs, List, System};
use gpusolve_solver::Plan;

use super::builds::Selector;
use super::downloads::{DOWNLOADING, OWN_CACHE, SCRATCH, get};
use super::shell::{self, join, quote};
use super::transaction::NO_SOURCES;
use super::{Addition, Error, Transaction};

/// A command, and the packages that it is for. Both are quoted already.
struct Step {
    start: String,
    packages: Vec<String>,
}

impl<T: Into<String>> From<T> for Step {
    fn from(start: T) -> Self {
        let (start, packages) = (start.into(), Vec::new());
        Self { start, packages }
    }
}

/// Shell commands that carry a plan out. Each runs only if the one before it succeeded.
#[derive(Default)]
pub struct Script {
    steps: Vec<Step>,
    /// The command that refreshes apt's lists, if they are used.
    update: Option<String>,
    /// Whether even a one-line command must refresh them, since they may lack a new architecture.
    must_update: bool,
    /// Whether it sets variables and a trap, which must not outlast it.
    needs_subshell: bool,
}

impl Script {
    /// Has apt install from its own sources. `plan` was made for `system`, as read from `inputs`.
    pub fn new(plan: &Plan, system: &System, inputs: &Inputs) -> Result<Self, Error> {
        let transaction = Transaction::new(plan, system, inputs)?;
        if plan
            .install
            .iter()
            .any(|install| install.list.is_some_and(List::is_deb))
        {
            return Self::from_files(&transaction, &[]);
        }
        // If `--index` or `--repo` added lists, apt's own are marked as background.
        let only_apt_lists =
            !matches!(inputs.base, Base::Empty) && !system.lists().iter().any(|it| it.background);
        let (mut packages, mut records) = (Vec::new(), Vec::new());
        let mut has_rivals = false;
        for install in &plan.install {
            let label = &install.label;
            let selector = Selector::of(install, system, only_apt_lists)?;
            has_rivals |= !matches!(selector, Selector::Only);
            match selector {
                Selector::Only | Selector::First => {
                    packages.push(format!("{label}={}", install.build.version))
                }
                Selector::Pins(pins) => {
                    packages.push(format!("{label}=candidate"));
                    let record =
                        |(pin, priority): &(String, i16)| join([label, pin, &priority.to_string()]);
                    records.extend(pins.iter().map(record));
                }
                Selector::File => return Self::from_files(&transaction, &[]),
            }
        }
        let mut script = Self::default();
        let mut options = String::new();
        if has_rivals {
            script.needs_subshell = true;
            script.steps.push(SCRATCH.into());
            options += OWN_CACHE;
        }
        if !records.is_empty() {
            script.steps.push(Step {
                start: r#"printf >"$debs/pins" 'Package: %s\nPin: %s\nPin-Priority: %s\n\n'"#
                    .into(),
                packages: records,
            });
            options += r#" -o Dir::Etc::preferences="$debs/pins""#;
        }
        if !packages.is_empty() {
            let update = ["apt-get".into(), "update".into()].into_iter();
            script.update = Some(join(update.chain(transaction.architecture_options())));
            script.must_update = !only_apt_lists && !transaction.new_architectures.is_empty();
        }
        let packages = packages.iter().map(|it| quote(it).into()).collect();
        script.finish(&transaction, &options, packages);
        Ok(script)
    }

    /// Downloads each file, checks its digest, and has apt install those files without reading any
    /// source. `spares` are packages that the system is expected to have. Each is installed only if
    /// it is missing, and is then marked automatic if its flag is set.
    pub(super) fn from_files(
        transaction: &Transaction,
        spares: &[(Addition, bool)],
    ) -> Result<Self, Error> {
        let mut script = Self {
            steps: DOWNLOADING.map(Step::from).into(),
            needs_subshell: true,
            ..Self::default()
        };
        for addition in &transaction.install {
            script.steps.push(get(addition)?.into());
        }
        if !spares.is_empty() {
            let has = "auto= && has() { dpkg-query -Wf '${db:Status-Status}\\n' \"$1\" 2>/dev/null \
                       | grep -qx installed; }";
            script.steps.push(has.into());
        }
        for (spare, automatic) in spares {
            let (label, get) = (quote(&spare.label), get(spare)?);
            script.steps.push(Step::from(match automatic {
                true => format!("{{ has {label} || {{ auto=\"$auto \"{label} && {get}; }}; }}"),
                false => format!("{{ has {label} || {get}; }}"),
            }));
        }
        // A pattern that matches no file would reach apt as it is.
        let files = r#"set -- "$debs"/*.deb && { [ -e "$1" ] || shift; }"#;
        script.steps.push(files.into());
        let options = format!(" {}{OWN_CACHE}", join(NO_SOURCES));
        script.finish(transaction, &options, vec![r#""$@""#.into()]);
        if !spares.is_empty() {
            let mark = r#"{ [ -z "$auto" ] || apt-mark auto $auto; }"#;
            script.steps.push(mark.into());
        }
        Ok(script)
    }

    /// Adds the steps that change the system.
    fn finish(&mut self, transaction: &Transaction, options: &str, mut packages: Vec<String>) {
        packages.extend(transaction.removals().map(|it| quote(&it).into()));
        if !packages.is_empty() {
            if transaction.unfinished {
                // apt refuses to start after an interrupted dpkg, and advises configuring, which
                // fails until the plan is done. This only makes dpkg apply its journal.
                self.steps.push("dpkg --set-selections </dev/null".into());
            }
            let start = format!("apt-get {}{options}", join(transaction.arguments()));
            self.steps.push(Step { start, packages });
        } else if transaction.unfinished {
            self.steps.push("dpkg --configure -a".into());
        }
        for (mark, labels) in transaction.marks.commands() {
            self.steps.push(Step {
                start: format!("apt-mark {mark}"),
                packages: labels.iter().map(|it| quote(it).into()).collect(),
            });
        }
    }

    /// One line for a shell. `scripts` has one for each native architecture, and if there are
    /// several, the line runs the one for the machine that it is on.
    pub fn command(scripts: &[(&str, Self)]) -> String {
        shell::one_line(by_architecture(scripts, " ", |script| {
            let update = script.update.iter().filter(|_| script.must_update).cloned();
            let steps = Vec::from_iter(update.chain(script.lines(" "))).join(" && ");
            match script.needs_subshell {
                _ if steps.is_empty() => "true".into(),
                true => format!("({steps})"),
                false => steps,
            }
        }))
    }

    /// As [`Self::command`], but as a Dockerfile's `RUN` step, with each package on its own line.
    pub fn dockerfile(scripts: &[(&str, Self)]) -> String {
        shell::run_step(&by_architecture(scripts, " \\\n ", |script| {
            if script.steps.is_empty() {
                return "true".into();
            }
            let clean = script
                .update
                .iter()
                .map(|_| "rm -rf /var/lib/apt/lists/*".into());
            let steps = ["export DEBIAN_FRONTEND=noninteractive".into()].into_iter();
            let steps = steps
                .chain(script.update.clone())
                .chain(script.lines(" \\\n      "));
            Vec::from_iter(steps.chain(clean)).join(" \\\n && ")
        }))
    }

    fn lines(&self, between_packages: &str) -> impl Iterator<Item = String> {
        self.steps.iter().map(move |Step { start, packages }| {
            (packages.iter()).fold(start.clone(), |line, it| line + between_packages + it)
        })
    }
}

/// The only script, or a `case` over dpkg's architecture. `gap` stands between its branches.
fn by_architecture(
    scripts: &[(&str, Script)],
    gap: &str,
    spell: impl Fn(&Script) -> String,
) -> String {
    if let [(_, only)] = scripts {
        return spell(only);
    }
    let cases = scripts.iter();
    let cases = cases.map(|(arch, script)| format!("{}) {};;{gap}", quote(arch), spell(script)));
    format!(
        "case $(dpkg --print-architecture) in{gap}{}*) echo 'no plan for this architecture' >&2; false;; esac",
        String::from_iter(cases)
    )
}
