//! Text for people: paragraphs and tables. Nothing reaches the page with a control character in it.

use console::{Style, Term, measure_text_width};

use crate::output::{self, printable, wrap};

/// A result that is put together line by line, and then printed at once.
pub struct Page {
    text: String,
    width: Option<usize>,
}

impl Page {
    pub fn new() -> Self {
        Self {
            text: String::new(),
            width: output::width(&Term::stdout()),
        }
    }

    /// The columns of the terminal, if standard output is one.
    pub fn width(&self) -> Option<usize> {
        self.width
    }

    /// Ends a paragraph, unless none has begun.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// Starts a paragraph with a line that stands out.
    pub fn heading(&mut self, text: &str, style: Style) {
        self.gap();
        self.styled(0, text, &style.bold());
    }

    /// A line, wrapped between words to fit the terminal.
    pub fn line(&mut self, indent: usize, text: &str) {
        self.styled(indent, text, &Style::new());
    }

    /// As [`Self::line`], in a style.
    pub fn styled(&mut self, indent: usize, text: &str, style: &Style) {
        let (first, later) = (" ".repeat(indent), " ".repeat(indent + 2));
        let lines = wrap(&printable(text), self.width, &first, &later);
        self.text += &format!("{}\n", style.apply_to(lines));
    }

    /// A line that opens with a status in a column of its own.
    pub fn status(&mut self, status: &str, style: Style, text: &str) {
        let first = format!("{:<12}  ", style.apply_to(status));
        self.text += &wrap(&printable(text), self.width, &first, &" ".repeat(14));
        self.text.push('\n');
    }

    /// A line that is there to be copied, and so is never wrapped.
    pub fn verbatim(&mut self, indent: usize, text: &str) {
        self.text += &format!("{:indent$}{}\n", "", printable(text));
    }

    /// Rows under a header. Columns from `numbers` on are aligned to the right. On a narrow
    /// terminal the first two columns shrink. A cell is never cut: if it overflows its column, the
    /// rest of its row moves to the next line.
    pub fn table(&mut self, header: &[&str], rows: &[Vec<String>], numbers: usize) {
        let rows: Vec<Vec<_>> = std::iter::once(header.iter().map(|&cell| cell.into()).collect())
            .chain(
                rows.iter()
                    .map(|row| row.iter().map(|cell| printable(cell)).collect()),
            )
            .collect();
        let widest = |column: usize| {
            rows.iter()
                .map(|row| measure_text_width(&row[column]))
                .max()
                .unwrap_or(0)
        };
        let mut widths: Vec<_> = (0..header.len()).map(widest).collect();
        while self
            .width
            .is_some_and(|width| widths.iter().map(|own| own + 2).sum::<usize>() > width)
        {
            match widths[..numbers.min(2)]
                .iter_mut()
                .max()
                .filter(|width| **width > 10)
            {
                Some(width) => *width -= 1,
                None => break,
            }
        }
        for (number, row) in rows.iter().enumerate() {
            let (mut line, mut edge) = (String::new(), 0);
            for (column, (cell, width)) in row.iter().zip(&widths).enumerate() {
                let start = if column < numbers {
                    edge + 2
                } else {
                    edge + 2 + width - measure_text_width(cell)
                };
                if measure_text_width(&line) + 2 > start {
                    self.text += &(std::mem::take(&mut line) + "\n");
                }
                let padding = start - measure_text_width(&line);
                line += &format!("{:padding$}{cell}", "");
                edge += 2 + width;
            }
            let style = if number == 0 {
                Style::new().dim()
            } else {
                Style::new()
            };
            self.text += &format!("{}\n", style.apply_to(line.trim_end()));
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn print(self) -> anyhow::Result<()> {
        output::print(&self.text)
    }
}
