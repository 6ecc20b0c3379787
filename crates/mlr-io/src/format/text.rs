//! Delimited text, parsed in pieces on several threads.

use super::MAX_BYTES;
use super::dialect::{Dialect, Opening, sniff, sniffed_cells};
use crate::error::quote;
use crate::layout::words::is_id_name;
use crate::table::{Column, MAX_CELLS, MAX_COLUMNS, Table};
use crate::{Place, ReadOptions, Result, split_list};
use mlr_core::{Delimiter, Reading};
use mlr_kernels::parallel;

/// A piece is this long at least, which is far more than it costs to hand it to a thread.
const PIECE_BYTES: usize = 1 << 20;
/// Each piece has its own columns, so a wide table's pieces hold some tens of rows at least.
const PIECE_BYTES_A_COLUMN: usize = 256;
/// Parsing a byte takes about as long as reading this many numbers.
const PARSING_WORK: usize = 4;

/// Each number is held in its piece, and then in its column.
const COPIES: usize = 2;
/// A row's text is held by the parser and then by its column, each in a buffer that grows by doubling.
const ROW_COPIES: usize = 4;
/// A cell of the first rows takes the room of this many numbers: a string, and its places in the parser's records.
const SNIFFED_CELL_VALUES: usize = 10;

/// The rows of one piece. Lines count from the piece's start.
#[derive(Default)]
struct Piece {
    columns: Vec<Column>,
    lines: Vec<u32>,
    line_breaks: u32,
    blanks: Vec<usize>,
    has_integer_rows: bool,
    /// The line at which parsing stopped, and why.
    fault: Option<(u32, String)>,
}

pub fn read(file: String, bytes: &[u8], options: &ReadOptions, remembered: &Reading) -> Result<Table> {
    let invalid = |problem: &str| Place::file(&file).invalid(problem);
    if bytes.len() as u64 > MAX_BYTES {
        return Err(invalid("text over 16 GiB is not read; save it as .npy"));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err(invalid("this is not UTF-8 text, .npy, .npz or Parquet; save it as CSV in UTF-8"));
    }
    check_rows_fit(&file, SNIFFED_CELL_VALUES * sniffed_cells(&text))?;
    let opening = sniff(&text, options, remembered).ok_or_else(|| invalid("the file is empty"))?;
    if opening.width > MAX_COLUMNS {
        return Err(invalid(&format!("a table can have at most {MAX_COLUMNS} columns")));
    }
    // Each cell takes a byte at least, which bounds the error from blank lines.
    let check_lines = |lines: usize| check_size(&file, lines.saturating_mul(opening.width).min(text.len()));
    let line_end = if text.contains('\n') { b'\n' } else { b'\r' };
    let unquoted_lines = || text.split('"').step_by(2).map(|part| count(part, line_end)).sum();
    check_lines(count(&text, line_end)).or_else(|_| check_lines(unquoted_lines()))?;
    let is_verbatim = verbatim_columns(&opening, options, remembered);
    let piece_bytes = PIECE_BYTES.max(PIECE_BYTES_A_COLUMN * opening.width);
    let pieces = split(&text[opening.start..], piece_bytes, line_end);
    // Only a very long row, or a quote that stays open, keeps a piece from ending near its size.
    for piece in pieces.iter().filter(|piece| piece.len() > 2 * piece_bytes) {
        check_rows_fit(&file, memory_as_one_row(piece, line_end))?;
    }
    let pieces = parallel::map(
        pieces.into_iter().enumerate().collect(),
        PARSING_WORK * text.len(),
        |(index, text)| {
            Parser { text, dialect: opening.dialect, is_verbatim: &is_verbatim, is_first_piece: index == 0 }
                .parse()
        },
    );

    let mut table =
        Table { file: file.clone(), header: opening.header, titles: opening.titles, ..Table::default() };
    let lines_above = line_breaks(&text[..opening.start]);
    let mut lines_before = lines_above;
    for piece in &pieces {
        if let Some((line, problem)) = &piece.fault {
            let row = Some(format!("line {}", lines_before.saturating_add(*line)));
            return Err(Place { row, ..Place::file(&file) }.invalid(problem));
        }
        table.blanks.extend(piece.blanks.iter().map(|row| table.lines.len() + row));
        table.lines.extend(piece.lines.iter().map(|line| lines_before.saturating_add(*line)));
        table.has_integer_rows |= piece.has_integer_rows;
        lines_before = lines_before.saturating_add(piece.line_breaks);
    }
    let rows = table.lines.len();
    check_cells(&file, rows.saturating_mul(opening.width))?;
    table.columns = parallel::map((0..opening.width).collect(), text.len(), |at| {
        let mut column = Column::of_numbers(Vec::with_capacity(rows));
        pieces.iter().for_each(|piece| column.append(&piece.columns[at]));
        column
    });
    // A delimiter at the end of each line leaves a column of nothing.
    let is_blank = |column: &mut Column| (0..rows).all(|row| column.text(row).trim().is_empty());
    while table.columns.len() > 1 && table.header.is_none() && table.columns.pop_if(is_blank).is_some() {}
    if opening.dialect.delimiter == Delimiter::Space {
        table.blanks.clear();
    } else if opening.width == 1 && lines_before > 0 {
        table.blanks = empty_lines(&table.lines, lines_above, lines_before);
    }
    Ok(table)
}

/// Ids must keep their spelling, even those that look like decimals.
fn verbatim_columns(opening: &Opening, options: &ReadOptions, remembered: &Reading) -> Vec<bool> {
    let asked: Vec<String> =
        options.id.iter().flat_map(|names| split_list(names)).chain(remembered.ids.clone()).collect();
    let is_id =
        |name: &String| is_id_name(name) || asked.iter().any(|id| id.eq_ignore_ascii_case(name.trim()));
    let names = opening.header.as_ref().unwrap_or(&opening.first);
    (0..opening.width).map(|column| names.get(column).is_some_and(is_id)).collect()
}

/// The rows before which there is an empty line, which is how one column writes a missing value.
fn empty_lines(lines: &[u32], lines_above: u32, last_line: u32) -> Vec<usize> {
    let previous = [lines_above].into_iter().chain(lines.iter().copied());
    let next = lines.iter().copied().chain([last_line.saturating_add(1)]);
    let gaps = previous.zip(next).map(|(previous, next)| next.saturating_sub(previous).saturating_sub(1));
    gaps.enumerate().flat_map(|(row, gap)| std::iter::repeat_n(row, gap as usize)).collect()
}

fn check_cells(file: &str, cells: usize) -> Result<()> {
    let problem = || format!("a table can have at most {MAX_CELLS} cells; save it as .npy");
    (cells <= MAX_CELLS).ok_or_else(|| Place::file(file).invalid(problem()))
}

/// Refuses a table that is past the limit or the memory, before any of it is parsed.
fn check_size(file: &str, cells: usize) -> Result<()> {
    check_cells(file, cells)?;
    mlr_core::Error::check_memory("the table", COPIES * cells)
        .map_err(|error| Place::file(file).invalid(format!("{error}; save it as .npy")))
}

/// At most how many numbers' worth of memory the longest row of a piece takes.
fn memory_as_one_row(piece: &str, line_end: u8) -> usize {
    // Each byte of a line may end a cell, whose place the parser notes.
    let cells = piece.split(char::from(line_end)).map(str::len).max().unwrap_or(0);
    ROW_COPIES * piece.len() / size_of::<f64>() + COPIES * cells
}

/// Refuses rows that need more memory than there is. The parser would abort the process instead.
fn check_rows_fit(file: &str, values: usize) -> Result<()> {
    let problem = |error| format!("{error}; line ends may be missing, or a quote may not be closed");
    mlr_core::Error::check_memory("reading such long rows", values)
        .map_err(|error| Place::file(file).invalid(problem(error)))
}

fn count(text: &str, wanted: u8) -> usize {
    /// Whole vectors of bytes, and few enough that a byte can count them.
    const STRETCH: usize = 192;
    let count_short = |bytes: &[u8]| bytes.iter().fold(0u8, |count, &byte| count + u8::from(byte == wanted));
    text.as_bytes().chunks(STRETCH).map(|bytes| usize::from(count_short(bytes))).sum()
}

fn line_breaks(text: &str) -> u32 {
    count(text, b'\n') as u32
}

/// Cuts at line ends that are outside quotes.
fn split(mut text: &str, size: usize, line_end: u8) -> Vec<&str> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let mut end = text.floor_char_boundary(size);
        let mut quotes = count(&text[..end], b'"');
        for line in text[end..].split_inclusive(char::from(line_end)) {
            end += line.len();
            quotes += count(line, b'"');
            if quotes.is_multiple_of(2) {
                break;
            }
        }
        pieces.push(&text[..end]);
        text = &text[end..];
    }
    pieces
}

struct Parser<'a> {
    text: &'a str,
    dialect: Dialect,
    /// For each column, whether every cell's text is kept.
    is_verbatim: &'a [bool],
    is_first_piece: bool,
}

impl Parser<'_> {
    fn parse(&self) -> Piece {
        let columns = vec![Column::default(); self.is_verbatim.len()];
        let mut piece = Piece { columns, line_breaks: line_breaks(self.text), ..Piece::default() };
        let has_quotes = self.text.contains('"');
        let mut reader = self.dialect.reader(self.text);
        let mut record = csv::StringRecord::new();
        while reader.read_record(&mut record).unwrap_or(false) {
            if record.as_slice().trim_start().is_empty() {
                let is_only_spaces = record.len() == 1 && !record.as_slice().is_empty();
                piece.blanks.extend((!is_only_spaces).then_some(piece.lines.len()));
                continue;
            }
            let line = self.line_of(&record);
            let outcome = if has_quotes && self.has_swallowed_rows(&record) {
                Err("a quote opens here and takes in the rows below it; close the quote, or remove it".into())
            } else {
                self.push_row(&record, &mut piece)
            };
            if let Err(problem) = outcome {
                piece.fault = Some((line, problem));
                break;
            }
            piece.lines.push(line);
        }
        piece
    }

    /// The reader's position is before any empty lines that it skipped.
    fn line_of(&self, record: &csv::StringRecord) -> u32 {
        let Some(position) = record.position() else { return 0 };
        let skipped =
            self.text.as_bytes()[position.byte() as usize..].iter().take_while(|byte| b"\r\n".contains(byte));
        (position.line() as usize + skipped.filter(|&&byte| byte == b'\n').count()) as u32
    }

    /// Whether a quoted cell holds a line that is plainly a row: as wide as one, with a number in it.
    ///
    /// The library finds some parse of any text, so a stray quote would otherwise drop those rows.
    fn has_swallowed_rows(&self, record: &csv::StringRecord) -> bool {
        if !record.as_slice().bytes().any(|byte| byte == b'\n' || byte == b'\r') {
            return false;
        }
        let width = self.is_verbatim.len();
        let is_number = |cell: &str| !self.dialect.number(cell).is_nan();
        let is_row = |line: &str| {
            let cells = line.split(char::from(self.dialect.byte()));
            let cells: Vec<&str> =
                cells.filter(|cell| self.dialect.delimiter != Delimiter::Space || !cell.is_empty()).collect();
            // Prose can have commas and numbers too, but not where this row has its own numbers.
            let are_numbers_alike =
                self.dialect.cells(record).zip(&cells).all(|(own, cell)| !is_number(own) || is_number(cell));
            let has_number = cells.iter().any(|cell| is_number(cell));
            cells.len() >= width && are_numbers_alike && (has_number || width == 1)
        };
        record.iter().any(|cell| cell.split(['\n', '\r']).skip(1).filter(|line| !line.is_empty()).any(is_row))
    }

    fn push_row(&self, record: &csv::StringRecord, piece: &mut Piece) -> Result<(), String> {
        let is_first_row = self.is_first_piece && piece.lines.is_empty();
        let mut cells = self.dialect.cells(record);
        let mut taken = 0;
        let mut has_fraction = false;
        for ((column, &is_verbatim), cell) in piece.columns.iter_mut().zip(self.is_verbatim).zip(&mut cells) {
            let number = self.dialect.number(cell);
            let is_fraction = !number.is_nan() && cell.bytes().any(|byte| byte == b'.' || byte == b',');
            let is_digit = cell.len() == 1 && !number.is_nan();
            // A number is spelled again from its value, unless that could change it.
            let is_plain = is_fraction || (is_digit && !column.has_pointed_integers);
            column.has_pointed_integers |= is_fraction && !is_first_row && cell.ends_with(".0");
            column.push(number, (is_verbatim || is_first_row || !is_plain).then_some(cell));
            has_fraction |= is_fraction;
            taken += 1;
        }
        let width = self.is_verbatim.len();
        if taken < width || cells.any(|extra| !extra.trim().is_empty()) {
            let found = self.dialect.cells(record).count();
            let delimiter = self.dialect.delimiter;
            let text = record.as_slice();
            let advice = if text.contains('\n') {
                "a quote in it may not be closed".into()
            } else if found == 1 && !text.contains(|c: char| c.is_ascii_digit()) {
                format!("if {} is not part of the table, remove that line", quote(text))
            } else {
                format!("if the delimiter is not {delimiter}, set --delimiter")
            };
            return Err(format!("the row has {found} of {width} cells; {advice}"));
        }
        piece.has_integer_rows |= !has_fraction && !is_first_row;
        Ok(())
    }
}
