//! Cross-entropy over rows that are elsewhere. Each partition evaluates the usual cost on its own
//! rows, scaled by the weight of them all, so that the results add up.

use super::{CrossEntropy, start};
use crate::cost::{BlockDiagonal, Cost, Curvature, Restriction, SecondOrder};
use crate::{Coefficients, Dataset, Entry, Error, FeasibleSet, Loss, Result, Shape};
use serde::{Deserialize, Serialize};

/// What a solver wants to know of cross-entropy on one partition.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntropyQuestion {
    /// Whether each column of F(X) is pinned.
    pins: Vec<bool>,
    /// One over the total weight of every partition's terms.
    scale: f64,
    /// The class, classifier and output of some entries, in sorted order. All others are zero.
    entries: Vec<(usize, usize, usize)>,
    x: Vec<f64>,
    wanted: Wanted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Wanted {
    /// The weight of the terms, and the number of rows that are left out.
    Weight,
    /// For every entry, the mass that moves the point away from the poles.
    Raises,
    /// The value, and the whole gradient.
    Gradient,
    /// The value, and the gradient on the entries. With the iterate before, the curvature too.
    Restricted { previous: Option<Vec<f64>> },
}

impl EntropyQuestion {
    fn entries(&self) -> Vec<Entry> {
        self.entries.iter().map(|&(class, classifier, output)| Entry { class, classifier, output }).collect()
    }

    /// The number of sums in an answer.
    pub fn size(&self, shape: Shape) -> usize {
        let blocks = self.entries.chunk_by(|a, b| a.0 == b.0).map(|block| block.len().pow(2));
        match self.wanted {
            Wanted::Weight => 2,
            Wanted::Raises => shape.coefficients(),
            Wanted::Gradient => 1 + shape.coefficients(),
            Wanted::Restricted { previous: None } => 1 + self.x.len(),
            Wanted::Restricted { .. } => 1 + self.x.len() + blocks.sum::<usize>(),
        }
    }

    fn check(&self, shape: Shape) -> Result<()> {
        Error::check_length("columns of a partition", self.pins.len(), shape.columns())?;
        let is_sound = self.entries.is_sorted_by(|a, b| a < b)
            && self.entries().into_iter().all(|entry| shape.contains(entry))
            && self.x.len() == self.entries.len()
            && !matches!(&self.wanted, Wanted::Restricted { previous: Some(x) } if x.len() != self.x.len());
        is_sound.then_some(()).ok_or_else(|| Error::Infeasible("they do not fit this partition".into()))
    }

    /// One partition's sums.
    pub fn answer(&self, data: &Dataset<'_>) -> Result<Vec<f64>> {
        let shape = data.shape();
        self.check(shape)?;
        let feasible = FeasibleSet::full(shape).pinning(|l, m| self.pins[shape.column(l, m)]);
        let mut sums = vec![0.0; self.size(shape)];
        let cost = CrossEntropy { scale: self.scale, ..CrossEntropy::of_any_weight(data, &feasible)? };
        let entries = self.entries();
        let point = || {
            let mut v = Coefficients::zeros(shape);
            entries.iter().zip(&self.x).for_each(|(&entry, &value)| v[entry] = value);
            v
        };
        match &self.wanted {
            Wanted::Weight => sums = vec![cost.terms.total_weight(), cost.omitted as f64],
            Wanted::Raises => {
                let mut masses = Coefficients::zeros(shape);
                start::low_outputs(&cost, &point(), &feasible)
                    .into_iter()
                    .for_each(|(at, mass)| masses[at] += mass);
                sums.copy_from_slice(masses.as_slice());
            }
            Wanted::Gradient => {
                let mut gradient = Coefficients::zeros(shape);
                sums[0] = cost.evaluate(&point(), &mut gradient);
                sums[1..].copy_from_slice(gradient.as_slice());
            }
            Wanted::Restricted { previous } => {
                let mut restriction = cost.restriction();
                restriction.focus(&entries);
                let mut hessian = BlockDiagonal::by_class(&entries, shape.classes());
                let curvature =
                    previous.as_deref().map(|previous| Curvature { previous, hessian: &mut hessian });
                let (gradient, curvatures) = sums[1..].split_at_mut(entries.len());
                let value = restriction.evaluate(&self.x, gradient, curvature);
                curvatures
                    .iter_mut()
                    .zip(hessian.blocks().flat_map(|(_, block)| block))
                    .for_each(|(to, from)| *to = *from);
                sums[0] = value;
            }
        }
        Ok(sums)
    }
}

/// Returns the total of every partition's answer, unless that cannot be had.
type Asker<'a> = dyn Fn(EntropyQuestion) -> Option<Vec<f64>> + Send + Sync + 'a;

pub struct PartitionedEntropy<'a> {
    ask: Box<Asker<'a>>,
    /// Some of the rows. Their optimum is the coarse start.
    sample: &'a Dataset<'a>,
    feasible: FeasibleSet,
    scale: f64,
    pub omitted: usize,
}

impl<'a> PartitionedEntropy<'a> {
    /// `weight` is that of all the rows.
    pub fn new(
        sample: &'a Dataset<'a>,
        feasible: &FeasibleSet,
        weight: f64,
        ask: Box<Asker<'a>>,
    ) -> Result<Self> {
        let mut cost = Self { ask, sample, feasible: feasible.clone(), scale: weight.recip(), omitted: 0 };
        // Only pins can put a row out of reach.
        if feasible.has_pins()
            && let Some(&[weight, omitted]) = cost.ask(&[], &[], Wanted::Weight).as_deref()
        {
            cost.scale = weight.recip();
            cost.omitted = omitted as usize;
        }
        cost.scale.is_finite().then_some(cost).ok_or(Error::NothingReachable)
    }

    fn ask(&self, entries: &[Entry], x: &[f64], wanted: Wanted) -> Option<Vec<f64>> {
        let shape = self.feasible.shape();
        let is_pinned = |column| self.feasible.is_pinned(column / shape.classes(), column % shape.classes());
        let question = EntropyQuestion {
            pins: (0..shape.columns()).map(is_pinned).collect(),
            scale: self.scale,
            entries: entries.iter().map(|entry| (entry.class, entry.classifier, entry.output)).collect(),
            x: x.to_vec(),
            wanted,
        };
        let size = question.size(shape);
        (self.ask)(question).filter(|sums| sums.len() == size)
    }

    fn ask_at(&self, v: &Coefficients, wanted: Wanted) -> Option<Vec<f64>> {
        let (entries, x): (Vec<_>, Vec<_>) = v.non_zeros().into_iter().unzip();
        self.ask(&entries, &x, wanted)
    }
}

/// With no answer the cost is infinite, which ends any solve.
impl Cost for PartitionedEntropy<'_> {
    fn evaluate(&self, v: &Coefficients, gradient: &mut Coefficients) -> f64 {
        let Some(sums) = self.ask_at(v, Wanted::Gradient) else { return f64::INFINITY };
        gradient.as_mut_slice().copy_from_slice(&sums[1..]);
        sums[0]
    }

    fn shape(&self) -> Option<Shape> {
        Some(self.feasible.shape())
    }

    fn prepare_start(&self, v: &mut Coefficients, feasible: &FeasibleSet) -> Result<()> {
        let Some(masses) = self.ask_at(v, Wanted::Raises) else { return Ok(()) };
        start::raise(v, feasible, Coefficients::from_vec(v.shape(), masses)?.non_zeros())
    }

    fn second_order(&self) -> Option<&dyn SecondOrder> {
        Some(self)
    }

    fn loss(&self) -> Option<Loss> {
        Some(Loss::CrossEntropy)
    }
}

impl SecondOrder for PartitionedEntropy<'_> {
    fn restriction(&self) -> Box<dyn Restriction + '_> {
        Box::new(PartitionedRestriction { cost: self, entries: Vec::new() })
    }

    fn coarse(&self) -> Option<Box<dyn Cost + '_>> {
        Some(Box::new(CrossEntropy::new(self.sample, &self.feasible).ok()?))
    }
}

struct PartitionedRestriction<'a> {
    cost: &'a PartitionedEntropy<'a>,
    entries: Vec<Entry>,
}

impl Restriction for PartitionedRestriction<'_> {
    fn focus(&mut self, entries: &[Entry]) {
        self.entries = entries.to_vec();
    }

    fn evaluate(&mut self, x: &[f64], gradient: &mut [f64], curvature: Option<Curvature<'_>>) -> f64 {
        let previous = curvature.as_ref().map(|curvature| curvature.previous.to_vec());
        let Some(sums) = self.cost.ask(&self.entries, x, Wanted::Restricted { previous }) else {
            return f64::INFINITY;
        };
        let (slopes, curvatures) = sums[1..].split_at(x.len());
        gradient.copy_from_slice(slopes);
        if let Some(Curvature { hessian, .. }) = curvature {
            hessian
                .blocks_mut()
                .flat_map(|(_, block)| block)
                .zip(curvatures)
                .for_each(|(to, from)| *to = *from);
        }
        sums[0]
    }
}
