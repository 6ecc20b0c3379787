//! The quadratic cost, `J(v) = ½ vᵀAv − bᵀv + ½` (equation 6).

mod gram;
mod row_products;
mod statistics;
mod sums;

pub use gram::Gram;
pub use statistics::Statistics;

use super::selection::Sparse;
use super::{BlockDiagonal, Cost, Curvature, Form, Restriction, SecondOrder};
use crate::{Coefficients, Dataset, Entry, Result};
use mlr_kernels::{axpy, dot, parallel};
use row_products::RowProducts;

/// Half the weighted mean of ‖g(x) − y‖².
#[derive(Clone, Debug)]
pub struct Quadratic<'a> {
    matrix: Matrix<'a>,
    linear: Coefficients,
    constant: f64,
}

/// Where products with A come from.
#[derive(Clone, Debug)]
enum Matrix<'a> {
    Gram(Gram),
    Rows(RowProducts<'a>),
}

impl<'a> Quadratic<'a> {
    /// Whether [`from_rows`](Self::from_rows) should give the quicker fit: with many classifiers,
    /// or few rows.
    pub fn prefers_rows(data: &Dataset<'_>) -> bool {
        let shape = data.shape();
        let [samples, columns, classes] =
            [data.samples(), shape.columns(), shape.classes()].map(|n| n as f64);
        // Measured times, in products for the Gram matrix. Mapping its memory is like 2,000 more
        // rows, and a fit from the rows takes about seven gradients.
        let gram = (columns - shape.classifiers() as f64).powi(2) * (samples + 2_000.0);
        gram > samples * columns * (700.0 + 80.0 * classes)
    }

    /// The cost in whichever form suits the data.
    pub fn of(data: &'a Dataset<'a>) -> Result<Self> {
        if Self::prefers_rows(data) {
            Self::from_rows(data)
        } else {
            Self::from_statistics(Statistics::of(data)?)
        }
    }

    /// The cost over the rows that the statistics hold. It keeps their PQ×PQ Gram matrix.
    pub fn from_statistics(statistics: Statistics) -> Result<Self> {
        let constant = 0.5 * statistics.header.target_squares / statistics.totals().sum;
        let (gram, linear) = Gram::new(statistics)?;
        Ok(Self { matrix: Matrix::Gram(gram), linear, constant })
    }

    /// The same cost with no Gram matrix. Each gradient reads the rows again.
    pub fn from_rows(data: &'a Dataset<'a>) -> Result<Self> {
        let totals = data.totals();
        totals.check()?;
        let (rows, linear) = RowProducts::new(data);
        Ok(Self { matrix: Matrix::Rows(rows), linear, constant: 0.5 * data.target_squares() / totals.sum })
    }

    /// Overwrites `product` with Av.
    ///
    /// # Panics
    /// If either has another shape than the cost.
    pub fn multiply(&self, v: &Coefficients, product: &mut Coefficients) {
        self.multiply_sparse(&Sparse::new(v), product);
    }

    fn multiply_sparse(&self, v: &Sparse, product: &mut Coefficients) {
        match &self.matrix {
            Matrix::Gram(gram) => gram.multiply(v, product),
            Matrix::Rows(rows) => rows.multiply(v, product),
        }
    }

    /// The rows and columns of A that belong to sorted entries.
    ///
    /// # Panics
    /// If an entry is outside the cost's shape.
    pub fn hessian(&self, entries: &[Entry]) -> BlockDiagonal {
        let mut hessian = BlockDiagonal::by_class(entries, self.linear.shape().classes());
        match &self.matrix {
            Matrix::Gram(gram) => gram.fill_hessian(entries, &mut hessian),
            Matrix::Rows(rows) => rows.fill_hessian(entries, &mut hessian),
        }
        hessian
    }

    /// The paper's b.
    pub fn linear(&self) -> &Coefficients {
        &self.linear
    }

    /// J at zero: half the mean of ‖y‖², which is ½ for hard labels.
    pub fn constant(&self) -> f64 {
        self.constant
    }

    /// J from ⟨∇J, v⟩ and ⟨b, v⟩. Rounding could take a perfect fit below zero.
    fn value(&self, slope: f64, linear: f64) -> f64 {
        (0.5 * (slope - linear) + self.constant).max(0.0)
    }
}

impl Cost for Quadratic<'_> {
    fn evaluate(&self, v: &Coefficients, gradient: &mut Coefficients) -> f64 {
        let v = Sparse::new(v);
        self.multiply_sparse(&v, gradient);
        let rows = gradient.rows_mut().zip(self.linear.rows()).collect();
        parallel::map(rows, self.linear.shape().coefficients(), |(slopes, b)| axpy(slopes, -1.0, b));
        self.value(v.dot(gradient), v.dot(&self.linear))
    }

    fn shape(&self) -> Option<crate::Shape> {
        Some(self.linear.shape())
    }

    fn second_order(&self) -> Option<&dyn SecondOrder> {
        Some(self)
    }

    fn form(&self) -> Form<'_> {
        Form::Quadratic(self)
    }
}

impl SecondOrder for Quadratic<'_> {
    fn restriction(&self) -> Box<dyn Restriction + '_> {
        Box::new(QuadraticRestriction { cost: self, hessian: BlockDiagonal::zeros([]), linear: Vec::new() })
    }

    fn work(&self) -> usize {
        match &self.matrix {
            Matrix::Gram(_) => 8 * self.linear.shape().coefficients(),
            Matrix::Rows(rows) => rows.work(),
        }
    }
}

struct QuadraticRestriction<'a> {
    cost: &'a Quadratic<'a>,
    hessian: BlockDiagonal,
    linear: Vec<f64>,
}

impl Restriction for QuadraticRestriction<'_> {
    fn focus(&mut self, entries: &[Entry]) {
        self.linear = entries.iter().map(|&entry| self.cost.linear[entry]).collect();
        self.hessian = self.cost.hessian(entries);
    }

    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64], curvature: Option<Curvature<'_>>) -> f64 {
        gradient.iter_mut().zip(&self.linear).for_each(|(slope, b)| *slope = -b);
        self.hessian.add_product(x, gradient);
        if let Some(curvature) = curvature {
            curvature
                .hessian
                .blocks_mut()
                .zip(self.hessian.blocks())
                .for_each(|(to, from)| to.1.copy_from_slice(from.1));
        }
        self.cost.value(dot(gradient, x), dot(&self.linear, x))
    }
}
