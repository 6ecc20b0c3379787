//! Columns of cells, whatever file they came from.

use crate::Place;
use crate::error::quote;
use mlr_core::{LabelType, Names};
use std::borrow::Cow;

/// The most cells in one table. Tables are held in memory, unlike float arrays.
pub const MAX_CELLS: usize = 1 << 31;
/// The most columns in one table.
pub const MAX_COLUMNS: usize = 1 << 20;
/// How many rows are looked at to infer a layout. Every row is checked later.
pub const SAMPLE_ROWS: usize = 200;

/// Cells as numbers, with their text where the number does not tell it.
#[derive(Clone, Debug, Default)]
pub struct Column {
    /// NaN for a cell that is not a number.
    pub numbers: Vec<f64>,
    /// The row of each kept text, and where it ends in `text`.
    spans: Vec<(usize, usize)>,
    text: String,
    /// The type of its values, in a format that has types.
    pub kind: Option<LabelType>,
    /// Whether a text file wrote its whole numbers as `1.0`.
    pub has_pointed_integers: bool,
}

impl Column {
    pub fn of_numbers(numbers: Vec<f64>) -> Self {
        Self { numbers, ..Self::default() }
    }

    #[inline]
    pub fn push(&mut self, number: f64, text: Option<&str>) {
        if let Some(text) = text {
            self.text.push_str(text);
            self.spans.push((self.numbers.len(), self.text.len()));
        }
        self.numbers.push(number);
    }

    /// A column with the same text in every row.
    #[cfg(feature = "parquet")]
    pub fn of_word(text: &str, rows: usize) -> Self {
        let mut column = Self::default();
        (0..rows).for_each(|_| column.push_text(text));
        column
    }

    pub fn push_text(&mut self, text: &str) {
        self.push(text.parse().unwrap_or(f64::NAN), Some(text));
    }

    /// Whether any cell's text is kept.
    pub fn has_text(&self) -> bool {
        !self.spans.is_empty()
    }

    /// Keeps the digits of an integer that `f64` would round, such as a 64-bit id.
    #[inline]
    pub fn push_integer(&mut self, value: i128) {
        match value.unsigned_abs() < 1 << f64::MANTISSA_DIGITS {
            true => self.push(value as i64 as f64, None),
            false => self.push(value as f64, Some(&value.to_string())),
        }
    }

    pub fn append(&mut self, other: &Self) {
        self.spans
            .extend(other.spans.iter().map(|(row, end)| (row + self.numbers.len(), end + self.text.len())));
        self.text.push_str(&other.text);
        self.numbers.extend(&other.numbers);
        self.has_pointed_integers |= other.has_pointed_integers;
    }

    pub fn text(&self, row: usize) -> Cow<'_, str> {
        let found = match self.spans.get(row) {
            Some(&(own, _)) if own == row => Ok(row),
            _ => self.spans.binary_search_by_key(&row, |&(own, _)| own),
        };
        match found {
            Ok(0) => self.text[..self.spans[0].1].into(),
            Ok(at) => self.text[self.spans[at - 1].1..self.spans[at].1].into(),
            Err(_) => self.spell(self.numbers[row]),
        }
    }

    fn spell(&self, number: f64) -> Cow<'static, str> {
        let has_point = self.has_pointed_integers || self.kind == Some(LabelType::Float);
        match self.kind {
            _ if number.is_nan() => "".into(),
            Some(LabelType::Boolean) => if number == 0.0 { "False" } else { "True" }.into(),
            _ if has_point && number.fract() == 0.0 => format!("{number:.1}").into(),
            _ => number.to_string().into(),
        }
    }
}

/// Whether a cell's text is one of the usual spellings of no value.
pub fn is_missing(text: &str) -> bool {
    ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"]
        .iter()
        .any(|marker| text.trim().eq_ignore_ascii_case(marker))
}

#[derive(Clone, Debug, Default)]
pub struct Table {
    pub file: String,
    /// Column names that are known to be names.
    pub header: Option<Vec<String>>,
    pub columns: Vec<Column>,
    /// The columns that the file itself declares to be its index.
    pub index: Vec<usize>,
    /// Stored rows that are not data, such as a header.
    pub skipped: usize,
    /// How many lines above the table were passed over as titles.
    pub titles: usize,
    /// Each stored row's line, for a text file.
    pub lines: Vec<u32>,
    /// The stored rows before which a row of empty cells was left out.
    pub blanks: Vec<usize>,
    /// Whether some row after the first is spelled in bare integers.
    pub has_integer_rows: bool,
}

impl Table {
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.numbers.len() - self.skipped)
    }

    /// Whether the first row may still turn out to be a header.
    pub fn is_undecided(&self) -> bool {
        self.header.is_none() && !self.lines.is_empty() && self.rows() > 0
    }

    /// Makes the first row the header.
    pub fn take_header(&mut self) {
        self.header =
            Some((0..self.columns.len()).map(|column| self.text(column, 0).trim().to_owned()).collect());
        self.skipped += 1;
    }

    pub fn name(&self, column: usize) -> Option<&str> {
        self.header.as_ref().map(|header| header[column].as_str())
    }

    /// The one column with this name, ignoring case if it must.
    pub fn find(&self, name: &str) -> Option<usize> {
        let header = self.header.as_ref()?;
        let only = |is_match: &dyn Fn(&String) -> bool| {
            header.iter().position(is_match).filter(|&first| !header[first + 1..].iter().any(is_match))
        };
        let loose = Names::loosen(name);
        only(&|own| own == name).or_else(|| only(&|own| Names::loosen(own) == loose))
    }

    /// The first column that comes from the list column with this name.
    pub fn first_item_of(&self, list: &str) -> Option<usize> {
        self.find(&format!("{list}[0]")).or_else(|| self.find(&format!("{list}[]")))
    }

    /// Whether a first row that may be a header has this name in it.
    pub fn first_row_has(&self, name: &str) -> bool {
        let is_name = |column| Names::loosen(&self.text(column, 0)) == Names::loosen(name);
        self.is_undecided() && (0..self.columns.len()).any(is_name)
    }

    #[inline]
    pub fn numbers(&self, column: usize) -> &[f64] {
        &self.columns[column].numbers[self.skipped..]
    }

    pub fn text(&self, column: usize, row: usize) -> Cow<'_, str> {
        self.columns[column].text(row + self.skipped)
    }

    /// Rows spread over the whole table.
    pub fn sample(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        (0..self.rows()).step_by(self.rows().div_ceil(SAMPLE_ROWS).max(1))
    }

    /// Whether a cell holds words, as opposed to a number or nothing.
    pub fn is_word(&self, column: usize, row: usize) -> bool {
        self.numbers(column)[row].is_nan() && !is_missing(&self.text(column, row))
    }

    /// Whether a column mostly holds words. A stray word among numbers is a fault to report.
    pub fn is_wordy(&self, column: usize) -> bool {
        2 * self.sample().filter(|&row| self.is_word(column, row)).count() > self.sample().count()
    }

    pub fn has_fractions(&self, column: usize) -> bool {
        self.numbers(column).iter().any(|value| value.fract().abs() > 0.0)
    }

    pub fn is_within_zero_and_one(&self, column: usize) -> bool {
        self.numbers(column).iter().all(|value| (0.0..=1.0).contains(value))
    }

    /// Whether a column holds only the words true and false.
    pub fn is_truth(&self, column: usize) -> bool {
        (0..self.rows()).all(|row| LabelType::Boolean.admits(self.text(column, row).trim()))
    }

    /// Gives those words the values 1 and 0.
    pub fn count_truths(&mut self, column: usize) {
        for row in 0..self.rows() {
            let is_true = self.text(column, row).trim().eq_ignore_ascii_case("true");
            self.columns[column].numbers[self.skipped + row] = is_true.into();
        }
    }

    pub fn place(&self, row: Option<usize>, column: Option<usize>) -> Place {
        let describe = |row: usize| match self.lines.get(row + self.skipped) {
            Some(line) => format!("line {line}"),
            None => format!("row {row}"),
        };
        let column = column.map(|column| self.name(column).map_or_else(|| (column + 1).to_string(), quote));
        Place { file: self.file.clone(), row: row.map(describe), column }
    }
}
