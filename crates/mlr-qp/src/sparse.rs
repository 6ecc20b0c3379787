//! Sparse matrices in the compressed-column form that both libraries take.

/// Entries in any order. Repeats add up.
#[derive(Default)]
pub struct Triplets(Vec<(u32, u32, f64)>);

pub struct Compressed {
    pub starts: Vec<usize>,
    pub rows: Vec<usize>,
    pub values: Vec<f64>,
}

impl Triplets {
    pub fn add(&mut self, row: usize, column: usize, value: f64) {
        if value != 0.0 {
            self.0.push((column as u32, row as u32, value));
        }
    }

    /// Makes the matrix store a place, even if its value is zero.
    pub fn keep(&mut self, row: usize, column: usize) {
        self.0.push((column as u32, row as u32, 0.0));
    }

    pub fn compress(mut self, columns: usize) -> Compressed {
        self.0.sort_by_key(|&(column, row, _)| (column, row));
        let mut matrix = Compressed { starts: vec![0; columns + 1], rows: Vec::new(), values: Vec::new() };
        for same in self.0.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            matrix.starts[same[0].0 as usize + 1] += 1;
            matrix.rows.push(same[0].1 as usize);
            matrix.values.push(same.iter().map(|&(.., value)| value).sum());
        }
        for column in 0..columns {
            matrix.starts[column + 1] += matrix.starts[column];
        }
        matrix
    }
}
