//! Plans and refusals as Graphviz graphs.

use gpusolve_solver::{Change, Link, Plan};

use crate::output::{printable, wrap};
use crate::wording::{Arrow, Explanation};

const PREAMBLE: &str = "  rankdir=LR;\n  graph [fontname=Helvetica, labelloc=t];\n  \
    node [shape=box, style=rounded, fontname=Helvetica];\n  edge [fontname=Helvetica, fontsize=11];\n";

/// A string that Graphviz shows as it is, wrapped at `width` characters.
fn quoted(text: &str, width: usize) -> String {
    let escaped = |line: &str| {
        line.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('&', "&amp;")
    };
    let wrapped = wrap(&printable(text), Some(width), "", "");
    let lines: Vec<_> = wrapped.lines().map(escaped).collect();
    format!("\"{}\"", lines.join("\\n"))
}

/// Requested packages are bold, downgrades orange, removals red, and Recommends dashed.
pub fn plan(plan: &Plan) -> String {
    let mut graph = format!("digraph plan {{\n{PREAMBLE}");
    for (number, install) in plan.install.iter().enumerate() {
        let label = quoted(&format!("{} {}", install.label, install.build.version), 1);
        let weight = if install.requested {
            ", penwidth=3"
        } else {
            ""
        };
        let colour = if install.change() == Change::Downgrade {
            ", color=darkorange"
        } else {
            ""
        };
        graph += &format!("  n{number} [label={label}{weight}{colour}];\n");
        for (others, style) in [
            (&install.depends, ""),
            (&install.recommends, " [style=dashed]"),
        ] {
            graph.extend(
                others
                    .iter()
                    .map(|other| format!("  n{number} -> n{other}{style};\n")),
            );
        }
    }
    for (number, removal) in plan.remove.iter().enumerate() {
        let label = quoted(&format!("remove {}", removal.label), 1);
        graph += &format!("  r{number} [label={label}, color=red, fontcolor=red];\n");
    }
    graph + "}\n"
}

/// Dependencies are black, and the conflicts and facts that stop them are red.
pub fn refusal(refusal: &Explanation) -> String {
    let title = quoted(&format!("No plan: {}", refusal.headline), 100);
    let mut graph = format!("digraph conflict {{\n{PREAMBLE}  label={title};\n");
    for Arrow { from, link, text } in &refusal.arrows {
        let (Link::Needs(to, _) | Link::Excludes(to)) = link else {
            let (from, fact) = (quoted(from, 40), quoted(text, 40));
            graph += &format!("  {fact} [shape=note, style=solid, color=red, fontcolor=red];\n");
            graph += &format!("  {from} -> {fact} [color=red, style=dotted, arrowhead=none];\n");
            continue;
        };
        let style = if matches!(link, Link::Excludes(_)) {
            ", color=red, fontcolor=red, arrowhead=tee"
        } else {
            ""
        };
        graph += &format!(
            "  {} -> {} [label={}{style}];\n",
            quoted(from, 40),
            quoted(to, 40),
            quoted(text, 30)
        );
    }
    graph + "}\n"
}
