//! Reads new predictions for a fitted model.

use crate::error::list;
use crate::input::{Input, gather};
use crate::layout::Hints;
use crate::{ReadOptions, Result, classes, side};
use mlr_core::{Axis, Conventions, Layout, Names};
use std::path::PathBuf;

/// What a fitted model asks of new input.
#[derive(Clone, Copy, Debug)]
pub struct ModelNeeds<'a> {
    /// Its classifiers and classes.
    pub layout: &'a Layout,
    /// The positions of the classifiers that it uses.
    pub needed: &'a [usize],
    /// How its training input was read.
    pub conventions: &'a Conventions,
}

impl Input {
    /// Reads the classifiers that a model needs, in the caller's order of rows.
    pub fn for_model(paths: &[PathBuf], model: ModelNeeds<'_>, options: &ReadOptions) -> Result<Self> {
        let values = options.values.unwrap_or(model.conventions.values);
        let wanted = options.classes.as_ref().map_or(model.layout.classes().clone(), Names::given);
        let hints = Hints {
            names: wanted.iter().map(Into::into).collect(),
            is_complete: true,
            classifiers: model.layout.classifiers().iter().map(Into::into).collect(),
            values,
            ..Hints::default()
        };
        let mut sources = side::open_inputs(paths, options, values, &hints.names)?;
        side::choose_ids(&mut sources, options, values)?;
        let (all, offered) = gather(&sources, hints, options)?;
        let mut found = model
            .layout
            .classifiers()
            .locate(Axis::Classifier, model.needed, &offered)
            .map_err(|error| {
                let advice = "each is named after its file, or by --names";
                sources[0].place(None, None).invalid(format!(
                    "{error}; the input has the classifiers {}, and {advice}",
                    list(offered.iter())
                ))
            })?
            .into_iter()
            .zip(model.needed.iter().copied())
            .collect::<Vec<_>>();
        // A model that knows its classifiers only by position takes them all, in order.
        let names = match model.layout.classifiers() {
            Names::Positions(count) => {
                found = (0..*count).map(|at| (at, at)).collect();
                Names::Positions(*count)
            }
            names => {
                found.sort_unstable();
                Names::given(found.iter().map(|&(_, own)| names.get(own)))
            }
        };
        let (mut members, names) = match found.is_empty() {
            true => (all, offered),
            false => (found.iter().map(|&(at, _)| all[at].clone()).collect(), names),
        };
        let remembered = model.conventions.positive.map(|class| model.layout.classes().get(class));
        let positive = options.positive.as_deref().or(remembered.as_deref());
        let classes =
            classes::align(&mut members, &sources, Some(wanted), &[], positive, options.classes.is_some())?;
        let every: Vec<usize> = (0..model.layout.shape().classes()).collect();
        let order = model.layout.classes().locate(Axis::Class, &every, &classes.names)?;
        let mean_of = |member: usize| {
            let mean = &model.conventions.classifiers.get(found.get(member)?.1)?.summary.as_ref()?.mean;
            let mut ordered = vec![0.0; classes.names.count()];
            order.iter().zip(mean).for_each(|(&at, &value)| ordered[at] = value);
            Some(ordered)
        };
        let used: Vec<usize> = members.iter().map(|member| member.source).collect();
        let layout = Layout::from_names(names, classes.names.clone())?;
        let mut input = Self::new(sources, members, &used, layout, values)?;
        let is_unneeded =
            |member: usize| found.get(member).is_none_or(|pair| !model.needed.contains(&pair.1));
        input.fill(options.missing, &is_unneeded, Some(&mean_of))?;
        Ok(input)
    }
}
