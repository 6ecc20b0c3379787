//! Opens model files of earlier format versions.

use crate::{ClassifierInput, Conventions, Error, FitRecord, Layout, ModelFile, Result, Summary, ValueKind};
use serde::Deserialize;

/// Version 1 differs from version 2 in what it says of the input, and has no decision.
#[derive(Deserialize)]
pub struct Version1<R> {
    method: String,
    layout: Layout,
    input: Version1Input,
    fit: Option<FitRecord>,
    rule: R,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Version1Input {
    values: ValueKind,
    positive: Option<usize>,
    /// Some classifiers' positions, with their mean training outputs.
    means: Vec<(usize, Vec<f64>)>,
}

pub fn from_version_1<R, D>(file: Version1<R>) -> Result<ModelFile<R, D>> {
    let Version1 { method, layout, input, fit, rule } = file;
    let count = if input.means.is_empty() { 0 } else { layout.shape().classifiers() };
    let mut classifiers = vec![ClassifierInput::default(); count];
    for (position, mean) in input.means {
        let absent = || Error::ModelFile(format!("it has a mean for classifier {position} of {count}"));
        classifiers.get_mut(position).ok_or_else(absent)?.summary = Some(Summary::from_mean(mean));
    }
    let input =
        Conventions { values: input.values, positive: input.positive, classifiers, ..Conventions::default() };
    Ok(ModelFile { method, layout, input, fit, rule, decision: None })
}
