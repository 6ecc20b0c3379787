//! Fits the log-linear pool. It has few parameters, so Newton's method is the fastest.

use super::LogLinear;
use super::design::{Design, Tile, Transform};
use crate::fitting::Fitting;
use faer::linalg::solvers::Solve;
use faer::{Mat, MatMut, MatRef, Side};
use mlr_kernels::{Lanes, add, add_gram, column_dots, dot, flat, flat_mut, vectorised};

/// A Gaussian prior centred on the plain geometric mean. It holds the classifiers' exponents
/// together firmly, and their total, which is only a temperature, loosely.
fn prior(design: &Design, strength: f64) -> (Vec<f64>, Mat<f64>) {
    let (classifiers, classes) = (design.shape.classifiers(), design.shape.classes());
    let (size, count) = (design.transforms.len() * classifiers + classes, classifiers as f64);
    let (mut centre, mut precision) =
        (vec![0.0; size], Mat::<f64>::identity(size, size) * faer::Scale(10.0 * strength.sqrt()));
    centre[..classifiers].fill(count.recip());
    for (at, transform) in design.transforms.iter().enumerate() {
        // A logarithm with a lower floor has a wider range, so its exponents must be smaller.
        let total = if at > 0 && *transform != Transform::Identity { 10.0 } else { 1.0 };
        let apart = strength * total * count;
        let block = Mat::from_fn(classifiers, classifiers, |a, b| {
            apart * (f64::from(a == b) - count.recip()) + total
        });
        precision
            .submatrix_mut(at * classifiers, at * classifiers, classifiers, classifiers)
            .copy_from(block);
    }
    (centre, precision)
}

/// Minimises the log-loss plus the prior, until a step would gain less than `tolerance` of the total.
pub fn fit_pool(
    design: &Design,
    strength: f64,
    start: Option<&LogLinear>,
    tolerance: f64,
    recipe: Fitting<'_>,
) -> LogLinear {
    let (centre, precision) = prior(design, strength);
    let (size, count) = (centre.len(), centre.len() - design.shape.classes());
    let model = |x: &[f64]| LogLinear {
        exponents: x[..count].to_vec(),
        bias: x[count..].to_vec(),
        ..LogLinear::zero(design)
    };
    // The value, then the gradient, then the Hessian if it is wanted.
    let evaluate = |x: &[f64], with_hessian: bool| {
        let (model, length) = (model(x), 1 + size + if with_hessian { size * size } else { 0 });
        let cost = design.shape.classes() * (8 + count * if with_hessian { 2 + size / 16 } else { 1 });
        let mut sums = design.sum(length, cost, |_, tile, sums| add_tile(&model, tile, sums));
        let offset: Vec<f64> = x.iter().zip(&centre).map(|(x, centre)| x - centre).collect();
        for (at, column) in (0..size).map(|at| (at, precision.col_as_slice(at))) {
            sums[0] += 0.5 * offset[at] * dot(column, &offset);
            sums[1 + at] += dot(column, &offset);
            add(sums.get_mut(1 + size + at * size..).unwrap_or_default(), column);
        }
        sums
    };
    let mut x = start.map_or(centre.clone(), |start| [&start.exponents[..], &start.bias].concat());
    for _ in (0..100).take_while(|_| !recipe.must_end()) {
        let sums = evaluate(&x, true);
        let (value, gradient) = (sums[0], &sums[1..=size]);
        let Ok(factor) = MatRef::from_column_major_slice(&sums[1 + size..], size, size).llt(Side::Lower)
        else {
            break;
        };
        let mut step = gradient.to_vec();
        factor.solve_in_place(MatMut::from_column_major_slice_mut(&mut step, size, 1));
        let gain = dot(&step, gradient);
        let trial = |halvings: i32| {
            let length = 0.5f64.powi(halvings);
            let trial: Vec<f64> = x.iter().zip(&step).map(|(x, step)| x - length * step).collect();
            (gain < 0.01 || evaluate(&trial, false)[0] <= value - 0.1 * length * gain).then_some(trial)
        };
        let Some(next) = (0..30).find_map(trial) else { break };
        x = next;
        if gain <= tolerance * value {
            break;
        }
    }
    model(&x)
}

fn add_tile(model: &LogLinear, tile: &Tile, sums: &mut [f64]) {
    let (height, count, classes) = (tile.height(), model.exponents.len(), model.bias.len());
    let (value, rest) = sums.split_at_mut(1);
    let (gradient, hessian) = rest.split_at_mut(count + classes);
    let (ones, features) = tile.features.split_at(height);
    let mut outputs = model.logits(&tile.features, height);
    value[0] += tile.softmax_loss(&mut outputs);
    if !hessian.is_empty() {
        add_hessian(
            tile,
            &outputs,
            MatMut::from_column_major_slice_mut(hessian, count + classes, count + classes),
        );
    }
    tile.residuals(&mut outputs);
    column_dots(features, &outputs, &mut gradient[..count]);
    column_dots(&outputs, ones, &mut gradient[count..]);
}

/// The Hessian is the covariance of the features under the predicted probabilities.
fn add_hessian(tile: &Tile, probabilities: &[Lanes], mut hessian: MatMut<'_, f64>) {
    let (height, features) = (tile.height(), &tile.features[tile.height()..]);
    let (rows, classes, count) =
        (height * Lanes::COUNT, probabilities.len() / height, features.len() / probabilities.len());
    let (mut means, mut centred, mut roots) =
        (vec![0.0; count * rows], vec![Lanes::ZERO; count * height], vec![Lanes::ZERO; height]);
    let feature = |at: usize, class: usize| &flat(features)[(at * classes + class) * rows..][..rows];
    vectorised(
        #[inline(always)]
        || {
            for (at, means) in means.chunks_mut(rows).enumerate() {
                for (class, p) in flat(probabilities).chunks(rows).enumerate() {
                    means.iter_mut().zip(p).zip(feature(at, class)).for_each(|((mean, p), x)| *mean += p * x);
                }
            }
        },
    );
    for (class, p) in flat(probabilities).chunks(rows).enumerate() {
        vectorised(
            #[inline(always)]
            || {
                flat_mut(&mut roots)
                    .iter_mut()
                    .zip(p)
                    .zip(flat(&tile.weights))
                    .for_each(|((root, p), w)| *root = (p * w).sqrt());
                for (at, (centred, means)) in
                    flat_mut(&mut centred).chunks_mut(rows).zip(means.chunks(rows)).enumerate()
                {
                    for (((slot, x), mean), root) in
                        centred.iter_mut().zip(feature(at, class)).zip(means).zip(flat(&roots))
                    {
                        *slot = root * (x - mean);
                    }
                }
            },
        );
        add_gram(&centred, hessian.as_mut().submatrix_mut(0, 0, count, count));
        let mut with_bias = vec![0.0; count];
        column_dots(&centred, &roots, &mut with_bias);
        with_bias.iter().enumerate().for_each(|(at, sum)| hessian[(count + class, at)] += sum);
        hessian[(count + class, count + class)] += dot(p, flat(&tile.weights));
    }
    let (mut scaled, mut outer) = (probabilities.to_vec(), faer::Mat::zeros(classes, classes));
    let roots: Vec<Lanes> = tile.weights.iter().map(|lanes| Lanes(lanes.0.map(f64::sqrt))).collect();
    mlr_kernels::scale_columns(None, &mut scaled, &roots);
    add_gram(&scaled, outer.as_mut());
    let mut corner = hessian.submatrix_mut(count, count, classes, classes);
    corner -= outer;
}
