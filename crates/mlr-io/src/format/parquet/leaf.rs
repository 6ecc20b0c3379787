//! One stored column, with each value spelled as its logical type says.

use super::pages::CheckedPages;
use super::{Decoded, Reader, fault};
use crate::table::{Column, MAX_CELLS};
use jiff::Timestamp;
use jiff::tz::Offset;
use mlr_core::LabelType;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::file::reader::FileReader;
use parquet::schema::types::ColumnDescriptor;

/// How many rows are decoded at a time, so that a false count in the file allocates little.
const BATCH_ROWS: usize = 1 << 13;

const NANOSECONDS_A_DAY: i128 = 86_400_000_000_000;

/// A column's values in order. A null, or an empty list, is one empty cell.
pub struct Leaf {
    pub cells: Column,
    /// For a list, where each row's cells begin.
    starts: Vec<usize>,
}

/// What a column's stored integers or bytes stand for.
#[derive(Clone, Copy)]
enum Meaning {
    Plain,
    Unsigned,
    /// With this many digits after the point.
    Decimal(usize),
    /// Since 1970, in units of this many nanoseconds.
    Moment {
        unit: i128,
        is_utc: bool,
    },
    Float16,
    Uuid,
}

impl Meaning {
    fn of(column: &ColumnDescriptor) -> Self {
        let moment = |unit| Self::Moment { unit, is_utc: false };
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(kind)), _) => {
                let unit = match kind.unit {
                    TimeUnit::MILLIS => 1_000_000,
                    TimeUnit::MICROS => 1_000,
                    TimeUnit::NANOS => 1,
                };
                Self::Moment { unit, is_utc: kind.is_adjusted_to_u_t_c }
            }
            (Some(LogicalType::Float16), _) => Self::Float16,
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (_, ConvertedType::DECIMAL) => Self::Decimal(column.type_scale().clamp(0, 76) as usize),
            (_, ConvertedType::DATE) => moment(NANOSECONDS_A_DAY),
            (_, ConvertedType::TIMESTAMP_MILLIS) => moment(1_000_000),
            (_, ConvertedType::TIMESTAMP_MICROS) => moment(1_000),
            (_, ConvertedType::UINT_32 | ConvertedType::UINT_64) => Self::Unsigned,
            _ if column.physical_type() == Type::INT96 => moment(1),
            _ => Self::Plain,
        }
    }

    /// The type that its values have as labels.
    fn label_type(self, physical: Type) -> LabelType {
        match (self, physical) {
            (_, Type::BOOLEAN) => LabelType::Boolean,
            (Self::Float16 | Self::Decimal(1..), _) | (_, Type::FLOAT | Type::DOUBLE) => LabelType::Float,
            (Self::Decimal(0), _) | (Self::Plain | Self::Unsigned, Type::INT32 | Type::INT64) => {
                LabelType::Integer
            }
            _ => LabelType::Text,
        }
    }

    /// `unsigned` is the same bits, read without a sign.
    fn push_integer(self, cells: &mut Column, signed: i128, unsigned: i128) {
        match self {
            Self::Unsigned => cells.push_integer(unsigned),
            Self::Decimal(scale @ 1..) => {
                let digits = format!("{:0>width$}", signed.unsigned_abs(), width = scale + 1);
                let (whole, fraction) = digits.split_at(digits.len() - scale);
                cells.push_text(&format!("{}{whole}.{fraction}", if signed < 0 { "-" } else { "" }));
            }
            Self::Moment { unit, is_utc } => cells.push_text(&spell_moment(signed * unit, is_utc)),
            _ => cells.push_integer(signed),
        }
    }

    fn push_bytes(self, cells: &mut Column, bytes: &[u8]) {
        let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>();
        match (self, bytes) {
            (Self::Float16, &[low, high]) => cells.push(half::f16::from_le_bytes([low, high]).into(), None),
            (Self::Uuid, _) if bytes.len() == 16 => {
                cells.push_text(&[0..4, 4..6, 6..8, 8..10, 10..16].map(|part| hex(&bytes[part])).join("-"));
            }
            (Self::Decimal(_), [first, rest @ ..]) => {
                // Big-endian two's complement. One of over 38 digits stays distinct as its bytes.
                let shift_in = |value: i128, &byte: &u8| value.checked_mul(256)?.checked_add(byte.into());
                match rest.iter().try_fold(i128::from(first.cast_signed()), shift_in) {
                    Some(value) => self.push_integer(cells, value, value),
                    None => cells.push(f64::NAN, Some(&hex(bytes))),
                }
            }
            _ => match std::str::from_utf8(bytes) {
                Ok(text) => cells.push_text(text),
                Err(_) => cells.push(f64::NAN, Some(&hex(bytes))),
            },
        }
    }
}

/// A moment as pandas writes it in a text file, where a midnight with no zone is only its date.
fn spell_moment(nanoseconds: i128, is_utc: bool) -> String {
    let Ok(moment) = Timestamp::from_nanosecond(nanoseconds) else { return format!("{nanoseconds} ns") };
    let civil = Offset::UTC.to_datetime(moment);
    match (is_utc, nanoseconds % NANOSECONDS_A_DAY) {
        (true, _) => format!("{} {}+00:00", civil.date(), civil.time()),
        (false, 0) => civil.date().to_string(),
        (false, _) => format!("{} {}", civil.date(), civil.time()),
    }
}

impl Leaf {
    pub fn read(reader: &Reader, leaf: usize, rows: usize) -> Decoded<Self> {
        let column = reader.metadata().file_metadata().schema_descr().column(leaf);
        let meaning = Meaning::of(&column);
        let mut read = Self { cells: Column::default(), starts: Vec::new() };
        read.cells.kind = Some(meaning.label_type(column.physical_type()));
        for group in 0..reader.num_row_groups() {
            let mut append = Appender { leaf: &mut read, column: &column, rows };
            let pages = CheckedPages(reader.get_row_group(group)?.get_column_page_reader(leaf)?);
            match get_column_reader(column.clone(), Box::new(pages)) {
                ColumnReader::BoolColumnReader(values) => {
                    append.all(values, |cells, &value| cells.push(value.into(), None))
                }
                ColumnReader::FloatColumnReader(values) => {
                    append.all(values, |cells, &value| cells.push(value.into(), None))
                }
                ColumnReader::DoubleColumnReader(values) => {
                    append.all(values, |cells, &value| cells.push(value, None))
                }
                ColumnReader::Int32ColumnReader(values) => append.all(values, |cells, &value| {
                    meaning.push_integer(cells, value.into(), value.cast_unsigned().into());
                }),
                ColumnReader::Int64ColumnReader(values) => append.all(values, |cells, &value| {
                    meaning.push_integer(cells, value.into(), value.cast_unsigned().into());
                }),
                ColumnReader::Int96ColumnReader(values) => append.all(values, |cells, value| {
                    meaning.push_integer(cells, value.to_nanos().into(), 0);
                }),
                ColumnReader::ByteArrayColumnReader(values) => {
                    append.all(values, |cells, value| meaning.push_bytes(cells, value.data()))
                }
                ColumnReader::FixedLenByteArrayColumnReader(values) => {
                    append.all(values, |cells, value| meaning.push_bytes(cells, value.data()))
                }
            }?;
        }
        if read.rows(&column) != rows {
            return Err(fault(format!(
                "the column {:?} does not have the file's {rows} rows",
                column.name()
            )));
        }
        Ok(read)
    }

    fn rows(&self, column: &ColumnDescriptor) -> usize {
        if column.max_rep_level() == 0 { self.cells.numbers.len() } else { self.starts.len() }
    }

    /// Each row's numbers, if this is a list. A null or empty list has none.
    pub fn lists(&self) -> impl Iterator<Item = &[f64]> + Clone {
        let numbers = &self.cells.numbers;
        let ends = self.starts.iter().copied().skip(1).chain([numbers.len()]);
        self.starts.iter().zip(ends).map(|(&start, end)| match &numbers[start..end] {
            [only] if only.is_nan() => &[],
            list => list,
        })
    }
}

struct Appender<'a> {
    leaf: &'a mut Leaf,
    column: &'a ColumnDescriptor,
    /// The number of rows that the file states.
    rows: usize,
}

impl Appender<'_> {
    /// Appends one row group's values. Definition levels mark nulls, and repetition levels rows.
    fn all<T: DataType>(
        &mut self,
        mut reader: ColumnReaderImpl<T>,
        push: impl Fn(&mut Column, &T::T),
    ) -> Decoded<()> {
        let mut definitions = Vec::new();
        let mut repetitions = Vec::new();
        let mut values = Vec::new();
        loop {
            let (_, _, levels) = reader.read_records(
                BATCH_ROWS,
                Some(&mut definitions),
                Some(&mut repetitions),
                &mut values,
            )?;
            if levels == 0 {
                return Ok(());
            }
            let Leaf { cells, starts } = &mut *self.leaf;
            let mut present = values.iter();
            for at in 0..levels {
                if repetitions.get(at) == Some(&0) {
                    starts.push(cells.numbers.len());
                }
                let is_defined =
                    definitions.get(at).is_none_or(|&level| level == self.column.max_def_level());
                match is_defined.then(|| present.next()).flatten() {
                    Some(value) => push(cells, value),
                    None => cells.push(f64::NAN, None),
                }
            }
            if cells.numbers.len() > MAX_CELLS || self.leaf.rows(self.column) > self.rows {
                return Err(fault(format!("the column {:?} has too many values", self.column.name())));
            }
            definitions.clear();
            repetitions.clear();
            values.clear();
        }
    }
}
