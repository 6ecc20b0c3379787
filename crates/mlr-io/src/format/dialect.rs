//! Finds a text file's delimiter, and where its table begins.

use crate::ReadOptions;
use crate::table::is_missing;
use mlr_core::{Decimal, Delimiter, Reading};

/// How many records are looked at.
const SAMPLE: usize = 60;
/// Those records are looked for within this many bytes, in case a quote never closes.
const SAMPLE_BYTES: usize = 1 << 24;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: Delimiter,
    allows_decimal_comma: bool,
}

/// The start of a table within its file.
pub struct Opening {
    pub dialect: Dialect,
    pub width: usize,
    /// The byte at which the rows begin.
    pub start: usize,
    /// How many lines above them are titles or comments.
    pub titles: usize,
    /// A header that is not an ordinary row: a comment, or one that omits the row names' cell.
    pub header: Option<Vec<String>>,
    /// The cells of the first row.
    pub first: Vec<String>,
}

struct Record {
    start: usize,
    cells: Vec<String>,
}

impl Dialect {
    pub fn byte(self) -> u8 {
        match self.delimiter {
            Delimiter::Tab => b'\t',
            Delimiter::Semicolon => b';',
            Delimiter::Bar => b'|',
            Delimiter::Comma => b',',
            Delimiter::Space => b' ',
        }
    }

    pub fn reader(self, text: &str) -> csv::Reader<&[u8]> {
        csv::ReaderBuilder::new()
            .delimiter(self.byte())
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes())
    }

    /// A record's cells. A run of spaces is one delimiter.
    pub fn cells(self, record: &csv::StringRecord) -> impl Iterator<Item = &str> {
        record.iter().filter(move |cell| self.delimiter != Delimiter::Space || !cell.is_empty())
    }

    /// A cell's number, or NaN.
    #[inline]
    pub fn number(self, cell: &str) -> f64 {
        cell.parse().unwrap_or_else(|_| self.typed_number(cell.trim()).unwrap_or(f64::NAN))
    }

    fn typed_number(self, cell: &str) -> Option<f64> {
        if !cell.starts_with(|c: char| c.is_ascii_digit() || "+-.,−".contains(c)) {
            return None;
        }
        let (digits, scale) = cell.strip_suffix('%').map_or((cell, 1.0), |digits| (digits.trim_end(), 100.0));
        let digits = if self.allows_decimal_comma { digits.replacen(',', ".", 1) } else { digits.to_owned() };
        digits.replace('−', "-").parse::<f64>().ok().map(|value| value / scale)
    }

    fn numbers_in(self, record: &Record) -> usize {
        record.cells.iter().filter(|cell| !self.number(cell).is_nan()).count()
    }

    fn sample(self, text: &str) -> Vec<Record> {
        let records = self.reader(text).into_records().map_while(Result::ok).map(|record| Record {
            start: record.position().map_or(0, |position| position.byte() as usize),
            cells: self.cells(&record).map(str::to_owned).collect(),
        });
        records
            .filter(|record| record.cells.iter().any(|cell| !cell.trim().is_empty()))
            .take(SAMPLE)
            .collect()
    }

    /// Whether the records are better read with this delimiter than as one column.
    fn fits(self, records: &[Record]) -> bool {
        let width = usual_width(records);
        let Some(row) = records.iter().rfind(|record| record.cells.len() == width).filter(|_| width > 1)
        else {
            return false;
        };
        match self.delimiter {
            // Words with spaces in them are labels, not columns.
            Delimiter::Space => {
                2 * self.numbers_in(row) > width
                    || records[0].cells[0].eq_ignore_ascii_case("id")
                    || records[0].cells == ["x"]
            }
            // One name above digits around a comma is a column of decimals.
            Delimiter::Comma => {
                let is_digits = |record: &Record| {
                    record.cells.iter().all(|cell| cell.bytes().all(|b| b.is_ascii_digit()))
                };
                let is_long = |record: &Record| record.cells.get(1).is_some_and(|cell| cell.len() > 1);
                let first = &records[0];
                let rest = &records[1..];
                !(width == 2
                    && first.cells.len() == 1
                    && rest.iter().all(is_digits)
                    && rest.iter().any(is_long))
            }
            _ => true,
        }
    }
}

/// The commonest number of cells, preferring later records since titles come first.
fn usual_width(records: &[Record]) -> usize {
    let count = |width: &usize| records.iter().filter(|record| record.cells.len() == *width).count();
    records.iter().map(|record| record.cells.len()).max_by_key(count).unwrap_or(0)
}

/// The dialect, with the first records in it. How a model's files were read is tried first.
fn choose_dialect(text: &str, options: &ReadOptions, remembered: &Reading) -> (Dialect, Vec<Record>) {
    let head = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let sample = |delimiter| {
        let dialect = Dialect { delimiter, allows_decimal_comma: options.decimal != Some(Decimal::Point) };
        (dialect, dialect.sample(head))
    };
    if let Some(delimiter) = options.delimiter {
        return sample(delimiter);
    }
    let has_decimal_commas = match options.decimal {
        Some(decimal) => decimal == Decimal::Comma,
        None => remembered.decimal == Some(Decimal::Comma) && !head.contains('.'),
    };
    let is_possible = |&delimiter: &Delimiter| !(delimiter == Delimiter::Comma && has_decimal_commas);
    let candidates =
        remembered.delimiter.into_iter().chain(Delimiter::ALL.iter().copied()).filter(is_possible);
    // If none fits, the text is one column, which no tab divides.
    candidates
        .map(sample)
        .find(|(dialect, records)| dialect.fits(records))
        .unwrap_or_else(|| sample(Delimiter::Tab))
}

/// At most about how many cells [`sniff`] holds, whatever the delimiter.
pub fn sniffed_cells(text: &str) -> usize {
    let head = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
    let lines = head.split(['\n', '\r']).filter(|line| !line.is_empty()).take(SAMPLE);
    lines.map(|line| line.matches(['\t', ';', '|', ',', ' ']).count()).sum()
}

/// Returns `None` if the text has no cells.
pub fn sniff(text: &str, options: &ReadOptions, remembered: &Reading) -> Option<Opening> {
    let (dialect, records) = choose_dialect(text, options, remembered);
    let width = usual_width(&records);
    let is_comment = |record: &Record| {
        record.cells[0].starts_with("# ") || (record.cells[0] == "#" && dialect.delimiter == Delimiter::Space)
    };
    // A line of numbers or of missing values is never a title, so a faulty first row is reported.
    let is_title = |record: &Record| {
        let has_one_cell = |record: &Record| record.cells[1..].iter().all(|cell| cell.trim().is_empty());
        let is_word = !is_missing(&record.cells[0]) && dialect.number(&record.cells[0]).is_nan();
        let stands_alone = is_word && has_one_cell(record) && !records.iter().all(has_one_cell);
        let is_mostly_words = 2 * dialect.numbers_in(record) <= record.cells.len() - usize::from(width > 2);
        is_comment(record) || stands_alone || (record.cells.len() != width && is_mostly_words)
    };
    let titles =
        records.iter().take_while(|record| is_title(record)).count().min(records.len().checked_sub(1)?);
    let first = &records[titles];
    let above = titles.checked_sub(1).map(|above| &records[above]).filter(|_| dialect.numbers_in(first) > 0);
    let header = above.and_then(|above| {
        let mut cells = above.cells.clone();
        let is_r_vector = cells.len() == 1 && first.cells[0] == "1" && !cells[0].contains(' ');
        if is_comment(above) {
            cells[0] = cells[0][1..].to_owned();
            cells.drain(..usize::from(cells[0].is_empty()));
        } else if width > 2 || is_r_vector {
            // R leaves out the header's cell above its row names.
            cells.insert(0, String::new());
        }
        (cells.len() == width).then(|| cells.iter().map(|cell| cell.trim().to_owned()).collect())
    });
    // Empty cells before the first row may be a missing prediction.
    let start = if titles == 0 { 0 } else { first.start };
    let titles = titles - usize::from(header.is_some());
    Some(Opening { dialect, width, start, titles, header, first: first.cells.clone() })
}
