//! Output that survives a closed pipe, and progress that shows only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mlr::stack::Stage;
use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

pub fn say(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout().lock(), "{text}")
}

pub fn say_json(value: &impl serde::Serialize) -> anyhow::Result<()> {
    Ok(say(serde_json::to_string_pretty(value)?)?)
}

/// Writes lines that are already printable to standard error, if anything is listening.
pub fn remark(lines: impl Display) {
    let _ = writeln!(io::stderr().lock(), "{lines}");
}

/// Writes one line to standard error.
pub fn complain(kind: &str, text: impl Display) {
    remark(format_args!("{kind}: {}", mlr_io::printable(&text.to_string())));
}

/// A bar with the stage of the work and the time that is left. It is cleared when it is dropped.
pub struct Bar(ProgressBar);

impl Bar {
    const STEPS: u64 = 1_000;
    /// Often enough that the clock is seen to run.
    const TICK: Duration = Duration::from_millis(200);

    pub fn start() -> Self {
        let style = ProgressStyle::with_template("{bar:30} {elapsed}, about {eta} left: {msg}");
        let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::new(Self::STEPS).with_style(style).with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Self::TICK);
        }
        Self(bar)
    }

    pub fn is_shown(&self) -> bool {
        !self.0.is_hidden()
    }

    /// Threads report out of order, so the bar only moves forward.
    pub fn show(&self, Stage { name, done }: Stage<'_>) {
        self.0.set_message(name.to_owned());
        self.0.set_position(self.0.position().max((done * Self::STEPS as f64) as u64));
    }

    pub fn clear(&self) {
        self.0.finish_and_clear();
    }
}

/// Aligned columns. Those from `first_number` on are aligned to the right.
pub fn table(header: &[&str], first_number: usize, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header);
    for row in rows {
        table.add_row(row.iter().map(|cell| mlr_io::printable(cell)));
    }
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((2, 0));
        if index >= first_number {
            column.set_cell_alignment(comfy_table::CellAlignment::Right);
        }
    }
    table.trim_fmt()
}
