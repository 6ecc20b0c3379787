//! The quadratic cost, `J(v) = ½ vᵀAv − bᵀv + ½` (equation 6).

use super::{BlockDiagonal, Cost, Curvature, Form, Restriction, Statistics};
use crate::kernels::{axpy, dot, mirror_lower, parallel};
use crate::{Coefficients, Entry, Result, Shape};
use faer::MatRef;

/// Half the weighted mean of ‖g(x) − y‖². One Gram matrix is every block of A.
#[derive(Clone, Debug)]
pub struct Quadratic {
    gram: Vec<f64>,
    linear: Coefficients,
    constant: f64,
}

impl Quadratic {
    /// The cost over the rows that the statistics hold.
    pub fn new(statistics: Statistics) -> Result<Self> {
        let Statistics { header, mut gram, cross: mut linear } = statistics;
        header.totals.check()?;
        let (total, columns) = (header.totals.sum, linear.shape().columns());
        let lower = gram.chunks_mut(columns).enumerate().map(|(column, values)| &mut values[column..]);
        parallel::map(lower.chain(linear.rows_mut()).collect(), columns * columns / 4, |values| {
            values.iter_mut().for_each(|value| *value *= total.recip());
        });
        mirror_lower(&mut gram, columns);
        Ok(Self { gram, linear, constant: 0.5 * header.target_squares / total })
    }

    /// `F(X)ᵀF(X) / N`.
    pub fn gram(&self) -> MatRef<'_, f64> {
        let columns = self.shape().columns();
        MatRef::from_column_major_slice(&self.gram, columns, columns)
    }

    /// The paper's b.
    pub fn linear(&self) -> &Coefficients {
        &self.linear
    }

    /// J at zero: half the mean of ‖y‖², which is ½ for hard labels.
    pub fn constant(&self) -> f64 {
        self.constant
    }

    fn shape(&self) -> Shape {
        self.linear.shape()
    }

    pub(crate) fn gram_column(&self, column: usize) -> &[f64] {
        &self.gram[column * self.shape().columns()..][..self.shape().columns()]
    }

    /// J from ⟨∇J, v⟩ and ⟨b, v⟩. Rounding could take a perfect fit below zero.
    fn value(&self, slope: f64, linear: f64) -> f64 {
        (0.5 * (slope - linear) + self.constant).max(0.0)
    }
}

impl Cost for Quadratic {
    fn evaluate(&self, v: &Coefficients, gradient: &mut Coefficients) -> f64 {
        let shape = self.shape();
        let non_zeros = v.non_zeros();
        let rows = gradient.rows_mut().zip(self.linear.rows()).enumerate().collect();
        parallel::map(rows, non_zeros.len() * shape.columns() / 4, |(class, (gradient, linear))| {
            gradient.iter_mut().zip(linear).for_each(|(slope, b)| *slope = -b);
            let own = &non_zeros[non_zeros.partition_point(|(entry, _)| entry.class < class)..];
            for (entry, value) in own.iter().take_while(|(entry, _)| entry.class == class) {
                axpy(gradient, *value, self.gram_column(shape.column(entry.classifier, entry.output)));
            }
        });
        let against =
            |other: &Coefficients| non_zeros.iter().map(|&(entry, value)| value * other[entry]).sum();
        self.value(against(gradient), against(&self.linear))
    }

    fn restriction(&self) -> Option<Box<dyn Restriction + '_>> {
        Some(Box::new(QuadraticRestriction {
            cost: self,
            hessian: BlockDiagonal::zeros([]),
            linear: Vec::new(),
        }))
    }

    fn form(&self) -> Form<'_> {
        Form::Quadratic(self)
    }
}

struct QuadraticRestriction<'a> {
    cost: &'a Quadratic,
    hessian: BlockDiagonal,
    linear: Vec<f64>,
}

impl Restriction for QuadraticRestriction<'_> {
    fn focus(&mut self, entries: &[Entry]) {
        let shape = self.cost.shape();
        let columns: Vec<usize> =
            entries.iter().map(|entry| shape.column(entry.classifier, entry.output)).collect();
        self.linear = entries.iter().map(|&entry| self.cost.linear[entry]).collect();
        self.hessian = BlockDiagonal::by_class(entries, shape.classes());
        let work = self.hessian.stored();
        parallel::map(self.hessian.blocks_mut().collect(), work, |(rows, block)| {
            let columns = &columns[rows];
            for (values, &column) in block.chunks_mut(columns.len().max(1)).zip(columns) {
                let gram = self.cost.gram_column(column);
                values.iter_mut().zip(columns).for_each(|(value, &row)| *value = gram[row]);
            }
        });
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
