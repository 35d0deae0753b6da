//! A refusal in words.

use gpusolve_solver::{
    Action, Amendment, Claim, Edge, Fix, GpuRule, Link, Refusal, Request, Step, Wish,
};

use super::{card, claim, list, member, sentence, short_list};

/// A chain of dependencies with more packages than this is shown without its middle.
const LONGEST_CHAIN: usize = 30;

/// Why there is no plan, ready to be printed in any format.
#[derive(Clone, Default)]
pub struct Explanation {
    /// What cannot be done: `a and b cannot be installed together.`
    pub headline: String,
    /// The reasoning, from the request to the cause.
    pub lines: Vec<String>,
    /// The cause alone, worded alike for every request that fails on it.
    pub cause: String,
    /// The reasoning as a graph.
    pub arrows: Vec<Arrow>,
    /// Requests that have a plan, each with a phrase that says how it differs from the refused one.
    pub fixes: Vec<(String, Request)>,
}

/// An edge in the graph of a refusal's reasoning.
#[derive(Clone)]
pub struct Arrow {
    /// A package, or `request`.
    pub from: String,
    pub link: Link,
    /// The edge's label. For a fact, which links to no other package, it is the whole statement.
    pub text: String,
}

impl Explanation {
    /// A refusal that does not come from the solver, and so has no fixes.
    pub fn new(headline: String, lines: Vec<String>) -> Self {
        Self {
            headline,
            lines,
            ..Self::default()
        }
    }
}

impl From<&Refusal> for Explanation {
    fn from(refusal: &Refusal) -> Self {
        let mut lines = reasoning(&refusal.steps);
        for other in &refusal.also {
            lines.push(format!("Apart from that, {}", headline(&other.wishes)));
            lines.extend(reasoning(&other.steps));
        }
        if refusal.is_cut_short {
            lines.push("Time ran out, so there may be a shorter reason, and more fixes.".into());
        }
        let mut causes: Vec<_> = refusal.causes.iter().map(step).collect();
        causes.sort();
        causes.dedup();
        let edges = [refusal]
            .into_iter()
            .chain(&refusal.also)
            .flat_map(|own| &own.edges);
        Self {
            headline: headline(&refusal.wishes),
            lines,
            cause: causes.join(" "),
            arrows: edges.map(arrow).collect(),
            fixes: refusal
                .fixes
                .iter()
                .map(|own| (fix(own), own.request.clone()))
                .collect(),
        }
    }
}

fn headline(wishes: &[Wish]) -> String {
    let names = list(
        &Vec::from_iter(wishes.iter().map(ToString::to_string)),
        "and",
    );
    match (
        wishes,
        wishes.iter().any(|wish| wish.action == Action::Remove),
    ) {
        ([], _) => "the installed system is broken, and cannot be mended.".into(),
        ([only], true) => format!("{} cannot be removed.", only.name),
        ([_], false) => format!("{names} cannot be installed."),
        (_, false) => format!("{names} cannot be installed together."),
        (_, true) => format!("the requests {names} cannot be met together."),
    }
}

/// A line for each step. Consecutive packages that are all too old or too new for a card share one.
fn reasoning(steps: &[Step]) -> Vec<String> {
    let missed = |step: &Step| {
        let Step::Statement(statement) = step else {
            return None;
        };
        let Claim::Gpu(GpuRule::Card(card, generation, need), _) = &statement.claim else {
            return None;
        };
        let limit = card::card_limit(&card::card(card, generation.as_deref()), need)?;
        Some((limit, statement.subject.as_ref()?.label.clone()))
    };
    let limit = |step| missed(step).map(|(limit, _)| limit);
    let mut lines = Vec::new();
    for run in steps.chunk_by(|a, b| missed(a).zip(missed(b)).is_some_and(|(a, b)| a.0 == b.0)) {
        let mut labels: Vec<_> = run.iter().filter_map(missed).map(|own| own.1).collect();
        labels.dedup();
        match limit(&run[0]).filter(|_| labels.len() > 2) {
            Some(limit) => {
                let labels = short_list(&labels, "and");
                lines.push(format!("None of {labels} will do: {limit}."));
            }
            None => lines.extend(run.iter().map(step)),
        }
    }
    lines
}

fn step(step: &Step) -> String {
    match step {
        Step::Chain(chain) if chain.len() > LONGEST_CHAIN => {
            let [start, end] = [
                &chain[..LONGEST_CHAIN / 2],
                &chain[chain.len() - LONGEST_CHAIN / 2..],
            ]
            .map(|part| part.join(" → "));
            format!("{start} → ({} more) → {end}", chain.len() - LONGEST_CHAIN)
        }
        Step::Chain(chain) => chain.join(" → "),
        Step::Statement(statement) => sentence(&claim::statement(statement)),
        Step::OneVersion(label) => format!("Only one version of {label} can be installed."),
        Step::OneArchitecture(name) => format!("{name} cannot be installed for two architectures."),
        Step::NothingMeets(relation, None) => format!("Nothing meets {relation}."),
        Step::NothingMeets(relation, Some(arch)) => format!("Nothing meets {relation} for {arch}."),
        Step::Essential => "Every system has the Essential packages.".into(),
    }
}

fn arrow(Edge { statement, link }: &Edge) -> Arrow {
    Arrow {
        from: statement
            .subject
            .as_ref()
            .map_or("request".into(), |subject| subject.label.clone()),
        link: link.clone(),
        text: match link {
            Link::Needs(_, true) => String::new(),
            Link::Needs(..) | Link::Excludes(_) => claim::predicate(&statement.claim),
            Link::Fact => claim::statement(statement),
        },
    }
}

/// How a fix differs from the request, and what its plan removes or downgrades.
fn fix(fix: &Fix) -> String {
    let alike = fix
        .amendments
        .chunk_by(|a, b| std::mem::discriminant(a) == std::mem::discriminant(b));
    let mut text = list(&Vec::from_iter(alike.map(amendments)), "and");
    for (verb, labels) in [("removes", &fix.removes), ("downgrades", &fix.downgrades)] {
        if !labels.is_empty() {
            text += &format!("; {verb} {}", short_list(labels, "and"));
        }
    }
    text
}

/// The phrase for changes to the request that are all of one kind: `leave out a and b`.
fn amendments(alike: &[Amendment]) -> String {
    let object = |amendment: &Amendment| match amendment {
        Amendment::OtherVersion(_, Some(own)) => member(own),
        Amendment::OtherVersion(wish, None) => format!("any version of {}", wish.name),
        Amendment::Sibling(wish, name) => format!("{name} in place of {}", wish.name),
        Amendment::Unhold(name)
        | Amendment::Compat(name)
        | Amendment::Foreign(name)
        | Amendment::Assume(name) => name.clone(),
        Amendment::Downgrade(own) => own.label.clone(),
        Amendment::Drop(wish) => wish.to_string(),
        Amendment::AnyVersion | Amendment::AllowRemovals => String::new(),
    };
    let objects = list(&Vec::from_iter(alike.iter().map(object)), "and");
    match alike[0] {
        Amendment::OtherVersion(..) | Amendment::Sibling(..) => format!("use {objects}"),
        Amendment::AnyVersion => "allow versions that are not apt's candidates".into(),
        Amendment::Unhold(_) => format!("release the hold on {objects}"),
        Amendment::Compat(_) => format!("add {objects}, which works on data-centre GPUs only"),
        Amendment::Downgrade(_) => format!("ask for an older {objects} by name"),
        Amendment::Foreign(_) => format!("ask for {objects} in place of the native build"),
        Amendment::AllowRemovals => "allow removals".into(),
        Amendment::Drop(_) => format!("leave out {objects}"),
        Amendment::Assume(_) => format!("count {objects} as provided from outside"),
    }
}
