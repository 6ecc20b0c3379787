//! Reads new predictions for a fitted model, and holds them against what it remembers.

mod columns;
mod pairing;

use crate::classes::Aligner;
use crate::error::{list, quote};
use crate::evidence::{self, Pair};
use crate::input::{Input, Means};
use crate::layout::header::{self, Clues};
use crate::layout::{Hints, ids, selection};
use crate::member::{self, Cells, Member, Orientation};
use crate::source::{self, Source};
use crate::table::SAMPLE_ROWS;
use crate::{Account, Custom, Frame, Missing, Place, ReadOptions, Result};
use mlr_core::{Axis, ClassifierInput, Conventions, Layout, Names, Predictions, Summariser, ValueKind};
use pairing::{Basis, Pairing};
use std::path::PathBuf;

/// So many lone logits would not all lie between 0 and 1 by chance.
const LEAST_ROWS_TO_DOUBT_LOGITS: usize = 20;

/// What a fitted model asks of new input.
#[derive(Clone, Copy, Debug)]
pub struct ModelNeeds<'a> {
    /// Its classifiers and classes.
    pub layout: &'a Layout,
    /// The positions of the classifiers that it uses, in increasing order.
    pub needed: &'a [usize],
    /// How its training input was read.
    pub conventions: &'a Conventions,
}

impl<'a> ModelNeeds<'a> {
    fn trained(&self, classifier: usize) -> Option<&'a ClassifierInput> {
        self.conventions.classifiers.get(classifier)
    }

    fn name(&self, classifier: usize) -> String {
        quote(&self.layout.classifiers().get(classifier))
    }
}

/// New input, matched to a model's classifiers and classes.
pub struct NewInput<'a> {
    pub(crate) input: Input<'a>,
    pub(crate) model: ModelNeeds<'a>,
    /// For each member, the model's classifier that it is taken for.
    pairings: Vec<Pairing>,
    is_trusted: bool,
}

impl<'a> NewInput<'a> {
    /// Reads the classifiers that a model needs from files, in the caller's order of rows.
    pub fn read(paths: &[PathBuf], model: ModelNeeds<'a>, options: &ReadOptions) -> Result<Self> {
        Self::align(source::open_files(paths, options, &model.conventions.reading)?, model, options)
    }

    /// Takes them from arrays and data frames, by the same rules.
    pub fn from_memory(frames: &[Frame<'a>], model: ModelNeeds<'a>, options: &ReadOptions) -> Result<Self> {
        Self::align(source::open_frames(frames)?, model, options)
    }

    fn align(mut sources: Vec<Source<'a>>, model: ModelNeeds<'a>, options: &ReadOptions) -> Result<Self> {
        source::check_not_empty(&sources)?;
        let remembered = model.conventions;
        let values = options.values.unwrap_or(remembered.values);
        let wanted = options.classes.as_ref().map_or(model.layout.classes().clone(), Names::given);
        let every_class: Vec<usize> = (0..model.layout.shape().classes()).collect();
        let class_places = model.layout.classes().locate(Axis::Class, &every_class, &wanted)?;
        mlr_core::Error::check_length("class count", every_class.len(), wanted.count())?;

        // Find the classifiers: by the remembered columns if they are there, and else afresh.
        let hints = Hints {
            classes: wanted.iter().map(Into::into).collect(),
            is_complete: true,
            classifiers: model.layout.classifiers().iter().map(Into::into).collect(),
            had_every_class: remembered.classifiers.iter().any(|trained| trained.columns.len() > 1),
            values,
            custom: options.custom,
            is_only_input: member::is_only_input(&sources),
        };
        let clues =
            Clues { forced: options.header, values, classes: &hints.classes, labels: None, remembered };
        header::settle(&mut sources, &clues)?;
        member::tabulate_arrays(&mut sources, &hints, options)?;
        selection::apply(&mut sources, options)?;
        ids::choose(&mut sources, options, values, &remembered.reading.ids)?;
        let offered = columns::members(&sources, model, &hints, options)?;

        // Pair them with the model's, and keep those that it needs.
        let pairings = pairing::pair(&offered, &sources, model, options)?;
        let mut members: Vec<Member> =
            pairings.iter().map(|pairing| offered[pairing.member].clone()).collect();
        for (member, pairing) in members.iter_mut().zip(&pairings) {
            columns::recall_order(
                member,
                &sources[member.source],
                model,
                pairing.classifier,
                &class_places,
                options,
            )?;
        }
        let labels = remembered.labels.as_ref().map_or(&hints.classes, |labels| &labels.values);
        let remembered_positive = remembered.positive.map(|class| class_places[class]);
        Aligner { sources: &sources, options, labels, remembered_positive }
            .align(&mut members, Some(wanted))?;
        members.iter_mut().for_each(|member| member.reorder_classes(&class_places));

        let mut names: Vec<String> =
            pairings.iter().map(|pairing| hints.classifiers[pairing.classifier].clone()).collect();
        if members.is_empty() {
            members.push(Member::new(offered[0].source, None, Cells::Uniform));
            names.push(hints.classifiers[0].clone());
        }
        let layout = model.layout.with_classifiers(Names::given(names))?;
        let mut input = Input::new(sources, members, &[], layout, values, options)?;
        if options.values.is_none() && remembered.reading.is_unlike_probabilities {
            settle_values(&mut input)?;
        }
        let mean = |pairing: &Pairing| Some(&model.trained(pairing.classifier)?.summary.as_ref()?.mean[..]);
        let incomplete =
            input.fill(options.missing, &Means::Remembered(pairings.iter().map(mean).collect()))?;
        if incomplete > 0 && options.missing == Missing::Drop && options.custom == Custom::ScikitLearn {
            let problem = format!(
                "{incomplete} rows lack a prediction, and each row must get a result; pass --missing mean"
            );
            return Err(input.sources[0].whole().invalid(problem));
        }

        let mut is_needed = vec![false; offered.len()];
        pairings.iter().for_each(|pairing| is_needed[pairing.member] = true);
        let unneeded: Vec<Member> = offered
            .into_iter()
            .zip(is_needed)
            .filter(|(_, is_needed)| !is_needed)
            .map(|(member, _)| member)
            .collect();
        input.draw_up_account(incomplete, options.missing, &pairing::describe(&pairings), &unneeded);
        let remarks = remarks(&input, model, &pairings, &unneeded);
        input.account.remarks.extend(remarks);
        Ok(Self { input, model, pairings, is_trusted: options.trust_input })
    }

    /// The checked predictions of the needed classifiers, under the model's own names.
    ///
    /// It fails if their numbers plainly contradict the way that they were matched.
    pub fn predictions(&self) -> Result<Predictions<'_>> {
        let predictions = self.input.checked()?;
        if !self.is_trusted && predictions.samples() > 0 {
            self.check_summaries(&predictions)?;
        }
        Ok(predictions)
    }

    /// How the input was read and matched.
    pub fn account(&self) -> &Account {
        self.input.account()
    }

    fn place(&self, member: usize) -> Place {
        let member = &self.input.members[member];
        let is_among_others =
            self.input.members.iter().filter(|other| other.source == member.source).count() > 1;
        self.input.sources[member.source].place(None, member.column(0).filter(|_| is_among_others))
    }

    fn check_summaries(&self, predictions: &Predictions<'_>) -> Result<()> {
        let summariser = Summariser::new(predictions);
        let pair = |member: usize| {
            let trained = self.model.trained(self.pairings[member].classifier)?.summary.as_ref()?;
            (trained.rows > 0).then(|| (member, Pair { trained, offered: summariser.of(member) }))
        };
        let members = 0..self.pairings.len();
        let is_assumed = |&member: &usize| {
            matches!(self.input.members[member].cells, Cells::Lone { orientation: Orientation::Assumed, .. })
        };
        let lone: Vec<_> = members.clone().filter(is_assumed).filter_map(pair).collect();
        let mirrored: Vec<usize> =
            lone.iter().filter(|(_, pair)| evidence::is_mirrored(pair)).map(|&(member, _)| member).collect();
        if let Some(&member) = mirrored.first()
            && let Cells::Lone { class, .. } = self.input.members[member].cells
        {
            let labels = self.model.conventions.labels_of(self.model.layout);
            let taken = quote(&labels.values[class]);
            let other = quote(&labels.values[1 - class]);
            return Err(self.place(member).invalid(format!(
                "this was taken for the probability of {taken}, but it looks like that of {other} in training; say which with --positive"
            )));
        }

        let is_unsure =
            |&member: &usize| !matches!(self.pairings[member].basis, Basis::Name | Basis::Headers);
        let (unsure, pairs): (Vec<usize>, Vec<Pair<'_>>) = members.filter(is_unsure).filter_map(pair).unzip();
        let Some(cycle) = evidence::exchanged(&pairs) else { return Ok(()) };
        let [first, second] = [cycle[0], cycle[1]].map(|at| unsure[at]);
        let [taken, resembled] =
            [first, second].map(|member| self.model.name(self.pairings[member].classifier));
        Err(self.place(first).invalid(format!(
            "the classifiers seem to be in another order: the one that was taken for {taken} has the outputs that {resembled} had in training; give them in the training order or, if they are, pass --trust-input"
        )))
    }
}

/// A model that was fitted on logits may be given probabilities, which a softmax would flatten.
fn settle_values(input: &mut Input<'_>) -> Result<()> {
    let samples: Vec<_> = input.members.iter().map(|member| input.raw_sample(member, SAMPLE_ROWS)).collect();
    let is_sure = |rows: &Vec<Vec<f64>>| rows[0].len() > 1;
    let is_doubtful = |rows: &Vec<Vec<f64>>| {
        evidence::look_like_probabilities(rows) && (is_sure(rows) || rows.len() >= LEAST_ROWS_TO_DOUBT_LOGITS)
    };
    if samples.iter().all(|rows| is_doubtful(rows) && is_sure(rows)) {
        input.values = ValueKind::Probabilities;
        input
            .account
            .remarks
            .push("The model was fitted on logits, but these rows are probabilities.".into());
    } else if let Some(member) = samples.iter().position(is_doubtful) {
        let place = input.sources[input.members[member].source].whole();
        return Err(
            place.ambiguous("the model was fitted on logits, but these look like probabilities", "--values")
        );
    }
    Ok(())
}

/// Sentences on the classifiers that go by other names, and on those that were left out.
fn remarks(
    input: &Input<'_>,
    model: ModelNeeds<'_>,
    pairings: &[Pairing],
    unneeded: &[Member],
) -> Vec<String> {
    /// Enough to show the pattern.
    const MOST_PAIRS: usize = 8;
    let own_name =
        |member: &Member| member.name.clone().unwrap_or_else(|| input.sources[member.source].whole().file);
    let renamed = input.members.iter().zip(pairings).filter(|(member, pairing)| {
        member.name.as_ref().is_some_and(|name| *name != model.layout.classifiers().get(pairing.classifier))
    });
    let mut pairs: Vec<String> = renamed
        .map(|(member, pairing)| {
            format!("{} for {}", quote(&own_name(member)), model.name(pairing.classifier))
        })
        .collect();
    if pairs.len() > MOST_PAIRS {
        pairs.splice(MOST_PAIRS.., ["…".into()]);
    }
    let took = (!pairs.is_empty()).then(|| format!("Took {}.", pairs.join(", ")));
    let left_out = match unneeded {
        [] => None,
        _ if unneeded.iter().all(|member| member.name.is_none()) => {
            Some(format!("Not needed: {} classifiers.", unneeded.len()))
        }
        _ => Some(format!("Not needed: {}.", list(unneeded.iter().map(own_name)))),
    };
    took.into_iter().chain(left_out).collect()
}
