//! NumPy's .npy format, in any usual dtype and order.

use super::Bytes;
use crate::table::{Column, MAX_COLUMNS, Table};
use crate::{Floats, Place, Result};
use mlr_core::{Error, LabelType, Predictions};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};

/// NumPy's own limit on a header's length.
const MAX_HEADER: usize = 10_000;

pub struct Array<'a> {
    pub file: String,
    pub shape: Vec<usize>,
    bytes: Bytes<'a>,
    start: usize,
    kind: TypeChar,
    size: usize,
    is_big_endian: bool,
    /// In items.
    strides: Vec<usize>,
    is_row_major: bool,
}

/// Where the data starts, if the header is short and plain enough to hand to the parser, which
/// allocates by the stated length, recurses on brackets and multiplies the dimensions unchecked.
fn data_start(bytes: &[u8]) -> Option<usize> {
    let (offset, length) = match *bytes.get(6..)? {
        [1, _, a, b, ..] => (10, u32::from_le_bytes([a, b, 0, 0]) as usize),
        [_, _, a, b, c, d, ..] => (12, u32::from_le_bytes([a, b, c, d]) as usize),
        _ => return None,
    };
    let header = std::str::from_utf8(bytes.get(offset..offset + length.min(MAX_HEADER))?).ok()?;
    let mut numbers = header.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    numbers.try_fold(1u64, |product, digits| product.checked_mul(digits.parse::<u64>().ok()?.max(1)))?;
    // A plain header has one dictionary and one shape.
    let is_plain = header.matches(['(', '[', '{']).count() <= 2 && !header.contains(['x', 'X', '\\']);
    (length <= MAX_HEADER && is_plain).then_some(offset + length)
}

impl<'a> Array<'a> {
    /// A row-major array in the caller's memory.
    pub fn borrow(place: &str, shape: &[usize], values: Floats<'a>) -> Result<Self> {
        let (bytes, size): (&[u8], _) = match values {
            Floats::F32(values) => (bytemuck::cast_slice(values), size_of::<f32>()),
            Floats::F64(values) => (bytemuck::cast_slice(values), size_of::<f64>()),
        };
        let needed = shape.iter().try_fold(size, |bytes, &length| bytes.checked_mul(length));
        if !(1..=3).contains(&shape.len()) || needed != Some(bytes.len()) || shape[1..].last() == Some(&0) {
            return Err(
                Place::file(place).invalid(format!("an array of shape {shape:?} cannot be used here"))
            );
        }
        Ok(Self {
            file: place.into(),
            shape: shape.to_vec(),
            bytes: Bytes::Borrowed(bytes),
            start: 0,
            kind: TypeChar::Float,
            size,
            is_big_endian: cfg!(target_endian = "big"),
            strides: Vec::new(),
            is_row_major: true,
        })
    }

    /// The number of samples, in an array of one to three dimensions.
    pub fn rows(&self) -> usize {
        self.shape.get(self.shape.len().saturating_sub(2)).copied().unwrap_or(0)
    }

    /// The number of items in a row.
    #[inline]
    pub fn width(&self) -> usize {
        if self.shape.len() < 2 { 1 } else { self.shape[self.shape.len() - 1] }
    }

    pub fn parse(file: String, bytes: Bytes<'a>) -> Result<Self> {
        let invalid = |problem: String| Place::file(&file).invalid(problem);
        let start = data_start(&bytes).ok_or_else(|| {
            invalid("the .npy header is cut short, oversized, or not that of a plain array".into())
        })?;
        let header = NpyHeader::from_reader(&bytes[..start])
            .map_err(|error| invalid(format!("the .npy header is damaged: {:?}", error.to_string())))?;
        let unsupported = || {
            let dtype = header.dtype().descr();
            invalid(format!("the dtype {dtype} is not supported; save numbers, or strings with astype(str)"))
        };
        let DType::Plain(dtype) = header.dtype() else { return Err(unsupported()) };
        let kind = dtype.type_char();
        let size = dtype.num_bytes().unwrap_or(0);
        match (kind, size) {
            (TypeChar::Float, 2 | 4 | 8) | (TypeChar::Int | TypeChar::Uint | TypeChar::Bool, 1..=8) => {}
            (TypeChar::UnicodeStr | TypeChar::ByteStr, 1..) => {}
            _ => return Err(unsupported()),
        }
        let needed = u128::from(header.len()) * size as u128;
        let found = bytes.len() - start;
        if needed != found as u128 || needed == 0 {
            let shape = header.shape();
            return Err(invalid(match needed {
                0 => format!("the array of shape {shape:?} is empty"),
                _ => format!("an array of shape {shape:?} takes {needed} bytes, but the file holds {found}"),
            }));
        }
        let rows = header.shape().iter().rev().take(2).next_back().map_or(0, |&rows| rows);
        if rows > Predictions::MAX_SAMPLES as u64 {
            let excess = Error::TooMany { what: "rows", limit: Predictions::MAX_SAMPLES, found: rows.into() };
            return Err(invalid(excess.to_string()));
        }
        let sizes = |values: &[u64]| values.iter().map(|&value| value as usize).collect();
        Ok(Self {
            shape: sizes(header.shape()),
            strides: sizes(header.strides()),
            is_row_major: header.order() == Order::C,
            is_big_endian: dtype.endianness() == Endianness::Big,
            file,
            bytes,
            start,
            kind,
            size,
        })
    }

    /// The values without a copy, if they are row-major floats as this machine stores them.
    pub fn floats(&self, items: std::ops::Range<usize>) -> Option<Floats<'_>> {
        let bytes =
            self.bytes.get(self.start + items.start * self.size..self.start + items.end * self.size)?;
        let is_native = self.is_row_major && self.is_big_endian == cfg!(target_endian = "big");
        match (self.kind, self.size) {
            (TypeChar::Float, 4) if is_native => {
                bytemuck::try_cast_slice::<u8, f32>(bytes).ok().map(Floats::F32)
            }
            (TypeChar::Float, 8) if is_native => {
                bytemuck::try_cast_slice::<u8, f64>(bytes).ok().map(Floats::F64)
            }
            _ => None,
        }
    }

    #[inline]
    fn item(&self, mut position: usize) -> &[u8] {
        if !self.is_row_major {
            let mut rest = std::mem::take(&mut position);
            for (length, stride) in self.shape.iter().zip(&self.strides).rev() {
                position += rest % length * stride;
                rest /= length;
            }
        }
        &self.bytes[self.start + position * self.size..][..self.size]
    }

    fn bits(&self, bytes: &[u8]) -> u64 {
        let shift_in = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        if self.is_big_endian { bytes.iter().fold(0, shift_in) } else { bytes.iter().rev().fold(0, shift_in) }
    }

    fn integer(&self, bytes: &[u8]) -> i128 {
        let bits = self.bits(bytes);
        let unused = 64 - 8 * bytes.len();
        if self.kind == TypeChar::Int { ((bits << unused) as i64 >> unused).into() } else { bits.into() }
    }

    /// The item at a row-major position, or NaN if it is a string.
    #[inline]
    pub fn number(&self, position: usize) -> f64 {
        let bytes = self.item(position);
        match (self.kind, self.size) {
            (TypeChar::Float, 4) if !self.is_big_endian => f32::from_le_bytes(bytes.as_chunks().0[0]).into(),
            (TypeChar::Float, 8) if !self.is_big_endian => f64::from_le_bytes(bytes.as_chunks().0[0]),
            (TypeChar::Float, 2) => half::f16::from_bits(self.bits(bytes) as u16).into(),
            (TypeChar::Float, 4) => f32::from_bits(self.bits(bytes) as u32).into(),
            (TypeChar::Float, _) => f64::from_bits(self.bits(bytes)),
            (TypeChar::UnicodeStr | TypeChar::ByteStr, _) => f64::NAN,
            _ => self.integer(bytes) as f64,
        }
    }

    pub fn is_numeric(&self) -> bool {
        !matches!(self.kind, TypeChar::UnicodeStr | TypeChar::ByteStr)
    }

    pub fn to_f64(&self) -> Result<Vec<f64>> {
        if !self.is_numeric() {
            return Err(Place::file(&self.file).invalid("the array holds strings, not numbers"));
        }
        Error::check_memory("the input", self.shape.iter().product())?;
        Ok((0..self.shape.iter().product()).map(|position| self.number(position)).collect())
    }

    fn push_to(&self, column: &mut Column, position: usize) {
        let bytes = self.item(position);
        let text: String = match self.kind {
            TypeChar::Float => return column.push(self.number(position), None),
            TypeChar::UnicodeStr => {
                bytes.chunks(4).filter_map(|code| char::from_u32(self.bits(code) as u32)).collect()
            }
            TypeChar::ByteStr => String::from_utf8_lossy(bytes).into_owned(),
            _ => return column.push_integer(self.integer(bytes)),
        };
        column.push_text(text.trim_end_matches('\0'));
    }

    /// An array of one or two dimensions as a table with no header.
    pub fn to_table(&self) -> Result<Table> {
        let (rows, width) = match self.shape[..] {
            [rows] => (rows, 1),
            [rows, width] if width <= MAX_COLUMNS => (rows, width),
            _ => {
                return Err(Place::file(&self.file)
                    .invalid(format!("an array of shape {:?} cannot be used here", self.shape)));
            }
        };
        // The columns that follow from a table, such as the labels' codes, take as much again.
        Error::check_memory("the input", 2 * rows * width)?;
        let mut blank = Column::default();
        blank.kind = Some(match self.kind {
            TypeChar::Bool => LabelType::Boolean,
            TypeChar::Int | TypeChar::Uint => LabelType::Integer,
            TypeChar::Float => LabelType::Float,
            _ => LabelType::Text,
        });
        let mut columns = vec![blank; width];
        columns.iter_mut().for_each(|column| column.numbers.reserve_exact(rows));
        for row in 0..rows {
            columns.iter_mut().enumerate().for_each(|(at, column)| self.push_to(column, row * width + at));
        }
        Ok(Table { file: self.file.clone(), columns, ..Table::default() })
    }
}
