//! The ratios as a bar chart on a logarithmic scale, with each bar starting at 1.

use crate::Outcome;

const LEFT: f64 = 290.0;
/// Where a ratio of 1 is, and how far a factor of ten reaches.
const EVEN: f64 = 340.0;
const DECADE: f64 = 115.0;
const ROW: usize = 26;

pub fn draw(outcomes: &[Outcome]) -> String {
    let ratio = |outcome: &Outcome| outcome.peer.1 / outcome.ours;
    let height = 70 + ROW * outcomes.len();
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='760' height='{height}' font-family='sans-serif' font-size='13'>\n\
         <rect width='100%' height='100%' fill='white'/>\n\
         <text x='12' y='24' font-weight='bold' font-size='15'>How many times as fast as the fastest peer (logarithmic)</text>\n"
    );
    for (row, outcome) in outcomes.iter().enumerate() {
        let (top, length) = (42 + ROW * row, ratio(outcome).log10() * DECADE);
        let (name, baseline) = (
            outcome.race.replace('&', "&amp;").replace('<', "&lt;"),
            top + 14,
        );
        svg += &format!(
            "<text x='{}' y='{baseline}' text-anchor='end'>{name}</text>\n\
             <rect x='{:.1}' y='{top}' width='{:.1}' height='18' fill='#2b6cb0'/>\n\
             <text x='{:.1}' y='{baseline}'>{:.1}× {}</text>\n",
            LEFT - 8.0,
            EVEN + length.min(0.0),
            length.abs(),
            EVEN + length.max(0.0) + 6.0,
            ratio(outcome),
            outcome.peer.0,
        );
    }
    let (x, bottom) = (EVEN, height - 24);
    svg + &format!(
        "<line x1='{x:.1}' x2='{x:.1}' y1='38' y2='{bottom}' stroke='#dd6b20' stroke-width='1.5'/>\n\
         <text x='{x:.1}' y='{}' text-anchor='middle' fill='#9c4221'>1×: as fast as the peer</text>\n</svg>\n",
        bottom + 15
    )
}
