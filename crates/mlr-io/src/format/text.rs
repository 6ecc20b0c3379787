//! Delimited text, parsed in pieces on several threads.

use super::MAX_BYTES;
use super::dialect::{Dialect, sniff};
use crate::layout::words::is_id_name;
use crate::table::{Column, MAX_CELLS, MAX_COLUMNS, Table};
use crate::{Place, ReadOptions, Result};
use mlr_core::kernels::parallel;

const PIECE_BYTES: usize = 1 << 20;

/// The rows of one piece. Lines count from the piece's start.
struct Piece {
    columns: Vec<Column>,
    lines: Vec<u32>,
    blanks: Vec<usize>,
    has_integer_rows: bool,
    /// The line and cell count of a row that does not fit.
    ragged: Option<(u32, usize)>,
}

pub fn read(file: String, bytes: &[u8], options: &ReadOptions) -> Result<Table> {
    let invalid = |problem: &str| Place::file(&file).invalid(problem);
    if bytes.len() as u64 > MAX_BYTES {
        return Err(invalid("text over 16 GiB is not read; save it as .npy"));
    }
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed {
        return Err(invalid("this is not UTF-8 text, .npy, .npz or Parquet; save it as CSV in UTF-8"));
    }
    let opening = sniff(&text, options).ok_or_else(|| invalid("the file is empty"))?;
    if opening.width > MAX_COLUMNS {
        return Err(invalid(&format!("a table can have at most {MAX_COLUMNS} columns")));
    }
    // Ids must keep their spelling, even those that look like decimals.
    let names = opening.header.as_ref().unwrap_or(&opening.first);
    let is_id = |name: &String| {
        is_id_name(name) || options.id.as_ref().is_some_and(|id| id.eq_ignore_ascii_case(name.trim()))
    };
    let verbatim: Vec<bool> = (0..opening.width).map(|column| names.get(column).is_some_and(is_id)).collect();

    let pieces = split(&text[opening.start..], PIECE_BYTES.max(256 * opening.width));
    let pieces = parallel::map(pieces.into_iter().enumerate().collect(), 4 * text.len(), |(index, piece)| {
        (parse(piece, opening.dialect, &verbatim, index == 0), line_breaks(piece))
    });
    let (mut lines, mut blanks, mut before) = (Vec::new(), Vec::new(), line_breaks(&text[..opening.start]));
    for (piece, breaks) in &pieces {
        if let Some((line, cells)) = piece.ragged {
            let place =
                Place { row: Some(format!("line {}", before.saturating_add(line))), ..Place::file(&file) };
            let (width, delimiter) = (opening.width, opening.dialect.delimiter);
            return Err(place.invalid(format!(
                "the row has {cells} of {width} cells; if the delimiter is not {delimiter}, set --delimiter"
            )));
        }
        blanks.extend(piece.blanks.iter().map(|row| lines.len() + row));
        lines.extend(piece.lines.iter().map(|line| before.saturating_add(*line)));
        before = before.saturating_add(*breaks);
    }
    if lines.len().saturating_mul(opening.width) > MAX_CELLS {
        return Err(invalid(&format!("a table can have at most {MAX_CELLS} cells; save it as .npy")));
    }
    let mut columns = parallel::map((0..opening.width).collect(), text.len(), |at| {
        let mut column = Column::of_numbers(Vec::with_capacity(lines.len()));
        pieces.iter().for_each(|(piece, _)| column.append(&piece.columns[at]));
        column
    });
    // A delimiter at the end of each line leaves a column of nothing.
    let is_blank = |column: &mut Column| (0..lines.len()).all(|row| column.text(row).trim().is_empty());
    while columns.len() > 1 && opening.header.is_none() && columns.pop_if(is_blank).is_some() {}
    blanks.retain(|&row| row < lines.len() && opening.dialect.delimiter != crate::Delimiter::Space);
    let has_integer_rows = pieces.iter().any(|(piece, _)| piece.has_integer_rows);
    Ok(Table { file, header: opening.header, columns, skipped: 0, lines, blanks, has_integer_rows })
}

fn count(text: &str, wanted: u8) -> usize {
    let count_short = |bytes: &[u8]| bytes.iter().fold(0u8, |count, &byte| count + u8::from(byte == wanted));
    text.as_bytes().chunks(192).map(|bytes| usize::from(count_short(bytes))).sum()
}

fn line_breaks(text: &str) -> u32 {
    count(text, b'\n') as u32
}

/// Cuts at line ends that are outside quotes.
fn split(mut text: &str, size: usize) -> Vec<&str> {
    let mut pieces = Vec::new();
    while !text.is_empty() {
        let mut end = text.floor_char_boundary(size);
        let mut quotes = count(&text[..end], b'"');
        for line in text[end..].split_inclusive('\n') {
            (end, quotes) = (end + line.len(), quotes + count(line, b'"'));
            if quotes.is_multiple_of(2) {
                break;
            }
        }
        pieces.push(&text[..end]);
        text = &text[end..];
    }
    pieces
}

fn parse(text: &str, dialect: Dialect, verbatim: &[bool], is_first_piece: bool) -> Piece {
    let columns = vec![Column::default(); verbatim.len()];
    let mut piece =
        Piece { columns, lines: Vec::new(), blanks: Vec::new(), has_integer_rows: false, ragged: None };
    let (mut reader, mut record) = (dialect.reader(text), csv::StringRecord::new());
    while reader.read_record(&mut record).unwrap_or(false) {
        if record.as_slice().trim_start().is_empty() {
            // A line of spaces is only a blank line.
            piece
                .blanks
                .extend((record.len() > 1 || record.as_slice().is_empty()).then_some(piece.lines.len()));
            continue;
        }
        // The reader's position is before any blank lines that it skipped.
        let line = record.position().map_or(0, |position| {
            let blanks =
                text.as_bytes()[position.byte() as usize..].iter().take_while(|byte| b"\r\n".contains(byte));
            (position.line() as usize + blanks.filter(|&&byte| byte == b'\n').count()) as u32
        });
        let is_first_row = is_first_piece && piece.lines.is_empty();
        let (mut cells, mut taken, mut has_fraction) = (dialect.cells(&record), 0, false);
        for ((column, &verbatim), cell) in piece.columns.iter_mut().zip(verbatim).zip(&mut cells) {
            let number = dialect.number(cell);
            let is_fraction = !number.is_nan() && cell.bytes().any(|byte| byte == b'.' || byte == b',');
            let is_plain = is_fraction || (cell.len() == 1 && !number.is_nan());
            column.push(number, (verbatim || is_first_row || !is_plain).then_some(cell));
            (taken, has_fraction) = (taken + 1, has_fraction | is_fraction);
        }
        if taken < verbatim.len() || cells.any(|extra| !extra.trim().is_empty()) {
            piece.ragged = Some((line, dialect.cells(&record).count()));
            break;
        }
        piece.has_integer_rows |= !has_fraction && !is_first_row;
        piece.lines.push(line);
    }
    piece
}
