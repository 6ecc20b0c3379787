//! Problems that are built around their optimum, so that it is known without any solver.

use crate::{Family, random_vertex};
use mlr_core::{
    Coefficients, Dataset, Entry, FeasibleSet, Layout, Loss, Mixture, Predictions, Problem, Result,
};

/// A problem's parts, and its least objective.
pub struct Planted {
    pub name: String,
    pub optimum: f64,
    loss: Loss,
    data: Dataset<'static>,
    feasible: FeasibleSet,
    shrinkage: f64,
}

impl Planted {
    pub fn all() -> Result<Vec<Self>> {
        let families = [Family::Strong, Family::Weak, Family::Confused, Family::Duplicated];
        let mut all = Vec::new();
        for &loss in Loss::ALL {
            for (seed, family) in (0..).zip(families) {
                all.push(Self::perfect_fit(family, loss, seed)?);
            }
            all.push(Self::shrunk_voter(loss)?);
        }
        Ok(all)
    }

    pub fn problem(&self) -> Result<Problem<'_>> {
        Problem::over(&self.data, self.loss, self.feasible.clone())?.with_shrinkage(self.shrinkage)
    }

    /// The targets are a feasible combiner's own outputs, so the optimum is zero or their entropy.
    /// With an odd seed, the rows have weights and one column of each classifier is pinned.
    fn perfect_fit(family: Family, loss: Loss, seed: u64) -> Result<Self> {
        const SAMPLES: usize = 80;
        const CLASSES: usize = 3;
        const POOL: [f64; 3] = [0.7, 0.3, 0.0];
        const VERTEX_SHARE: f64 = 0.25;
        let is_plain = seed.is_multiple_of(2);
        let arrays = family.generate(SAMPLES, POOL.len(), CLASSES, seed)?;
        let shape = arrays.layout.shape();
        let predictions = Predictions::from_blocks(
            &arrays.layout,
            arrays.probabilities.chunks(SAMPLES * CLASSES).map(<[f32]>::to_vec),
        )?;
        let feasible = FeasibleSet::full(shape).pinning(|l, m| !is_plain && l == m);

        let pool = Coefficients::pool(shape, |classifier| POOL[classifier]);
        let vertex = random_vertex(shape, seed);
        let mut v = Coefficients::from_fn(shape, |entry| {
            (1.0 - VERTEX_SHARE) * pool[entry] + VERTEX_SHARE * vertex[entry]
        });
        feasible.repair(&mut v)?;
        let mut targets = vec![0.0; SAMPLES * CLASSES];
        Mixture::new(&v)?.predict_into(&predictions, &mut targets)?;

        let weights: Vec<f64> =
            (0..SAMPLES).map(|row| if is_plain { 1.0 } else { (row % 5) as f64 }).collect();
        let row_cost = |(target, weight): (&[f64], &f64)| weight * cost(loss, target, target);
        let optimum =
            targets.chunks(CLASSES).zip(&weights).map(row_cost).sum::<f64>() / weights.iter().sum::<f64>();
        let data = Dataset::with_soft_targets(predictions, &targets)?;
        let data = if is_plain { data } else { data.weighted(weights)? };
        Ok(Self { name: format!("{family}, {loss}"), optimum, loss, data, feasible, shrinkage: 0.0 })
    }

    /// One voter, with one row for each of its votes. The pin, the weights and the penalty all move
    /// the optimum.
    ///
    /// Row m's output is column m of v, so the columns are separate problems. Each free column's target
    /// is chosen to make the slopes of all its entries equal at the planted column.
    fn shrunk_voter(loss: Loss) -> Result<Self> {
        const CLASSES: usize = 3;
        const WEIGHTS: [f64; CLASSES] = [2.0, 3.0, 5.0];
        const COLUMNS: [[f64; CLASSES]; CLASSES] = [[1.0, 0.0, 0.0], [0.2, 0.7, 0.1], [0.1, 0.3, 0.6]];
        const PINNED_TARGET: [f64; CLASSES] = [0.6, 0.4, 0.0];
        const SHRINKAGE: f64 = 0.15;
        let penalty = SHRINKAGE / CLASSES as f64;
        // The pin leaves row 0's class 1 at zero, so cross-entropy does not count that target.
        let omitted = if loss == Loss::CrossEntropy { WEIGHTS[0] * PINNED_TARGET[1] } else { 0.0 };
        let mass = WEIGHTS.iter().sum::<f64>() - omitted;

        let mut targets = PINNED_TARGET.to_vec();
        let mut optimum = WEIGHTS[0] / mass * cost(loss, &PINNED_TARGET, &COLUMNS[0]);
        for (output, column) in COLUMNS.iter().enumerate().skip(1) {
            let share = WEIGHTS[output] / mass;
            let off_diagonal = 1.0 - column[output];
            let target_of = |class: usize| {
                let is_penalised = f64::from(!Entry { class, classifier: 0, output }.is_diagonal());
                let shift = match loss {
                    Loss::Quadratic => is_penalised - (CLASSES - 1) as f64 / CLASSES as f64,
                    Loss::CrossEntropy => column[class] * (is_penalised - off_diagonal),
                };
                column[class] + penalty / share * shift
            };
            let target: [f64; CLASSES] = std::array::from_fn(target_of);
            optimum += share * cost(loss, &target, column) + penalty * off_diagonal;
            targets.extend(target);
        }

        let votes: Vec<f64> =
            (0..CLASSES * CLASSES).map(|at| f64::from(at / CLASSES == at % CLASSES)).collect();
        let predictions = Predictions::from_blocks(&Layout::new(1, CLASSES)?, [votes])?;
        let data = Dataset::with_soft_targets(predictions, &targets)?.weighted(WEIGHTS.to_vec())?;
        let feasible = FeasibleSet::full(data.shape()).pinning(|_, output| output == 0);
        Ok(Self {
            name: format!("a shrunk voter, {loss}"),
            optimum,
            loss,
            data,
            feasible,
            shrinkage: SHRINKAGE,
        })
    }
}

/// One row's cost. Cross-entropy leaves out the classes that are held at zero.
fn cost(loss: Loss, target: &[f64], output: &[f64]) -> f64 {
    let pairs = target.iter().zip(output);
    match loss {
        Loss::Quadratic => pairs.map(|(y, g)| 0.5 * (g - y).powi(2)).sum(),
        Loss::CrossEntropy => pairs.filter(|(_, g)| **g > 0.0).map(|(y, g)| -y * g.ln()).sum(),
    }
}
