//! Very large shapes, which no general solver reaches, measured against the machine.

use crate::folder::Size;
use crate::timing::{fastest, fit};
use crate::{digits, head, row};
use anyhow::{Result, ensure};
use faer::{Mat, MatMut};
use mlr_bench::{Family, Generated};
use mlr_core::{Loss, Predictions, Settings, Status};
use mlr_kernels::{Lanes, as_matrix, flat_mut, vectorised};
use rayon::prelude::*;
use std::hint::black_box;

#[derive(clap::Args)]
pub struct Scale {
    /// The shapes
    #[arg(value_name = "NxPxQ", default_values = ["10000000x5x3", "20000x500x3", "50000x10x100", "50000x5x1000"])]
    sizes: Vec<Size>,
    /// The generators
    #[arg(long, value_delimiter = ',', default_value = "strong,weak,confused")]
    families: Vec<Family>,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Also time each fit on one thread
    #[arg(long)]
    threads: bool,
}

impl Scale {
    pub fn run(self) -> Result<()> {
        let columns = [
            "N × P × Q",
            "classifiers",
            "pass (ms)",
            "Gram (ms)",
            "quadratic (ms)",
            "÷ (1.25 Grams + 5 passes)",
            "cross-entropy (ms)",
            "in passes",
            "validation, in passes",
            "prediction, in passes",
        ];
        head(&[&columns[..], if self.threads { &["gain from threads"] } else { &[] }].concat());
        let solver = mlr_gp::GradientProjection::default();
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
        for &size in &self.sizes {
            let gram = time_gram(size)?;
            for &family in &self.families {
                let arrays = family.generate(size.0, size.1, size.2, self.seed)?;
                let pass = fastest(|| Ok(black_box(pass(&arrays.probabilities))))?.1;
                let time = |loss| -> Result<_> {
                    let (model, seconds) = fastest(|| fit(&arrays, loss, &solver, &Settings::default()))?;
                    ensure!(
                        model.record().is_some_and(|record| record.status == Status::Optimal),
                        "not optimal: {:?}",
                        model.record()
                    );
                    Ok((model, seconds))
                };
                let (_, quadratic) = time(Loss::Quadratic)?;
                let (model, entropy) = time(Loss::CrossEntropy)?;
                let mut cells = vec![
                    1e3 * pass,
                    1e3 * gram,
                    1e3 * quadratic,
                    quadratic / (1.25 * gram + 5.0 * pass),
                    1e3 * entropy,
                    entropy / pass,
                ];
                cells.extend(time_prediction(&arrays, &model)?.map(|seconds| seconds / pass));
                let mut cells: Vec<String> = cells.into_iter().map(digits).collect();
                if self.threads {
                    let alone = |loss| one_thread.install(|| time(loss)).map(|(_, seconds)| seconds);
                    cells.push(format!(
                        "{:.2}, {:.2}",
                        alone(Loss::Quadratic)? / quadratic,
                        alone(Loss::CrossEntropy)? / entropy
                    ));
                }
                row(&[&size, &family, &cells.join(" | ")]);
            }
        }
        Ok(())
    }
}

/// One vectorised, threaded sum over the input.
fn pass(values: &[f32]) -> f32 {
    let sum = |chunk: &[f32]| {
        vectorised(
            #[inline(always)]
            || {
                // Reads that straddle cache lines would make the yardstick a third slower.
                let (head, body) = chunk.split_at(chunk.as_ptr().align_offset(64).min(chunk.len()));
                let mut sums = [0.0; 64];
                let (blocks, rest) = body.as_chunks::<64>();
                for block in blocks {
                    sums.iter_mut().zip(block).for_each(|(sum, value)| *sum += value);
                }
                sums.iter().chain(head).chain(rest).sum::<f32>()
            },
        )
    };
    values.par_chunks(1 << 18).map(sum).sum()
}

/// One symmetric product of an N×PQ `f64` matrix in faer, with the rows shared among the threads.
fn time_gram(Size(samples, classifiers, classes): Size) -> Result<f64> {
    use faer::linalg::matmul::triangular::{BlockStructure, matmul};
    let columns = classifiers * classes;
    let threads = rayon::current_num_threads();
    let mut matrix = vec![Lanes::ZERO; samples.div_ceil(threads * Lanes::COUNT) * columns * threads];
    flat_mut(&mut matrix).par_iter_mut().enumerate().for_each(|(at, value)| *value = (at % 97) as f64);
    let mut products = vec![Mat::<f64>::zeros(columns, columns); threads];
    let multiply = |(part, product): (&[Lanes], MatMut<'_, f64>)| {
        let part = as_matrix(part, columns);
        let whole = BlockStructure::Rectangular;
        matmul(
            product,
            BlockStructure::TriangularLower,
            faer::Accum::Replace,
            part.transpose(),
            whole,
            part,
            whole,
            1.0,
            faer::Par::Seq,
        );
    };
    let run = || {
        matrix
            .par_chunks(matrix.len() / threads)
            .zip(products.par_iter_mut().map(Mat::as_mut))
            .for_each(multiply);
        Ok(())
    };
    Ok(fastest(run)?.1)
}

/// Validation, and then prediction into a buffer less the time that merely writing the buffer takes.
fn time_prediction(arrays: &Generated, model: &mlr_core::Combiner) -> Result<[f64; 2]> {
    let mut output = vec![1.0; arrays.labels.len() * arrays.layout.shape().classes()];
    let write = || {
        black_box(&mut output).par_chunks_mut(1 << 17).for_each(|chunk| chunk.fill(0.5));
        Ok(())
    };
    let writing = fastest(write)?.1;
    let (predictions, checking) =
        fastest(|| Ok(Predictions::from_stack(&arrays.layout, &arrays.probabilities)?))?;
    Ok([checking, fastest(|| Ok(model.predict_into(&predictions, &mut output)?))?.1 - writing])
}
