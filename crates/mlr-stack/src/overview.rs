//! What a model has learnt, in the terms that every interface shows.

use crate::method::Method;
use crate::model::Model;
use mlr_core::theory::CanonicalForm;
use mlr_core::{Labels, Loss, Scope, Status};
use serde::Serialize;

/// A correction that moves less than this share of the whole blend is not worth a line.
const LEAST_MOVED_MASS: f64 = 5e-3;

/// A model's names, weights and certificate. It serialises as the command's JSON.
#[derive(Clone, Debug, Serialize)]
pub struct Overview {
    /// The method.
    pub method: Method,
    /// The cost that was minimised.
    pub loss: Option<Loss>,
    /// How the solver ended. It serialises as `uncertified` if there was none.
    #[serde(serialize_with = "or_uncertified")]
    pub status: Option<Status>,
    /// What the certificate covers.
    pub certifies: Option<Scope>,
    /// The training objective, before smoothing.
    pub objective: Option<f64>,
    /// A proven bound on `objective` minus the optimum.
    pub gap: Option<f64>,
    /// The solver's iterations.
    pub iterations: Option<usize>,
    /// The strength of the pull toward the pool.
    pub shrinkage: Option<f64>,
    /// The classifiers' names.
    pub classifiers: Vec<String>,
    /// The classes' names.
    pub classes: Vec<String>,
    /// The classes as the labels spelled them.
    pub labels: Labels,
    /// The classifiers that prediction needs.
    pub needed: Vec<String>,
    /// Each member's weight in the [canonical form](CanonicalForm) of a linear blend.
    #[serde(serialize_with = "as_map")]
    pub weights: Option<Vec<(String, f64)>>,
    /// The constant term of each class. With the weights, it sums to one.
    pub prior: Option<Vec<f64>>,
    /// For `auto`: how much the held-out log-loss rises without each classifier.
    #[serde(serialize_with = "as_map")]
    pub worth: Option<Vec<(String, f64)>>,
    /// For `auto`: the held-out log-loss with one classifier kept, with two, and so on.
    pub loss_by_count: Option<Vec<f64>>,
    /// The name of the score that the decision rule serves.
    pub metric: Option<&'static str>,
    /// That score on held-out rows.
    pub held_out_score: Option<f64>,
    /// The decision rule, in plain words.
    pub decision: Option<String>,
    /// The corrections that matter, the largest first.
    pub corrections: Vec<Correction>,
    /// The number of coefficients above zero.
    pub non_zeros: Option<usize>,
    /// The uniform mass in each prediction.
    pub smoothing: Option<f64>,
    /// The temperature, if one was fitted.
    pub temperature: Option<f64>,
}

/// A share of one of a member's outputs that goes to another class.
#[derive(Clone, Debug, Serialize)]
pub struct Correction {
    /// The member.
    pub classifier: String,
    /// The class that it names.
    pub says: String,
    /// The class that gets the share.
    pub moved_to: String,
    /// The share, from 0 to 1.
    pub share: f64,
}

fn or_uncertified<S: serde::Serializer>(status: &Option<Status>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(status.map_or("uncertified", Status::name))
}

fn as_map<S: serde::Serializer>(
    pairs: &Option<Vec<(String, f64)>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match pairs {
        Some(pairs) => serializer.collect_map(pairs.iter().map(|(name, value)| (name, value))),
        None => serializer.serialize_none(),
    }
}

impl Model {
    /// What it has learnt.
    pub fn overview(&self) -> Overview {
        let layout = self.layout();
        let record = self.record();
        let form = self.mixture().map(CanonicalForm::of);
        let labels = self.conventions().labels_of(layout);
        let name = |classifier| layout.classifiers().get(classifier).into_owned();
        Overview {
            method: self.method(),
            loss: record.and_then(|record| record.loss),
            status: record.map(|record| record.status),
            certifies: record.map(|record| record.scope),
            objective: record.map(|record| record.objective),
            gap: record.map(|record| record.gap),
            iterations: record.map(|record| record.iterations),
            shrinkage: record.map(|record| record.shrinkage),
            classifiers: layout.classifiers().iter().map(Into::into).collect(),
            classes: layout.classes().iter().map(Into::into).collect(),
            labels: labels.clone(),
            needed: self.needed().into_iter().map(name).collect(),
            weights: form.as_ref().map(|form| self.members().into_iter().zip(form.weights.clone()).collect()),
            worth: self
                .held_out()
                .map(|held_out| self.members().into_iter().zip(held_out.worth.clone()).collect()),
            loss_by_count: self.held_out().map(|held_out| held_out.loss_by_count.clone()),
            metric: self.decision().map(|decision| decision.goal.aim.name()),
            held_out_score: self.decision().and_then(|decision| decision.held_out),
            decision: self.decision().map(|decision| decision.describe(&labels.values)),
            corrections: form.as_ref().map_or_default(|form| self.corrections(form)),
            prior: form.map(|form| form.prior),
            non_zeros: self.mixture().map(|mixture| mixture.non_zeros().len()),
            smoothing: self.mixture().map(mlr_core::Mixture::smoothing),
            temperature: self.temperature(),
        }
    }

    fn corrections(&self, form: &CanonicalForm) -> Vec<Correction> {
        let mass = |&(entry, share): &(mlr_core::Entry, f64)| share * form.weights[entry.classifier];
        let mut moves = form.mixing.clone();
        moves.retain(|own| !own.0.is_diagonal() && mass(own) >= LEAST_MOVED_MASS);
        moves.sort_by(|a, b| mass(b).total_cmp(&mass(a)));
        let members = self.members();
        let labels = self.conventions().labels_of(self.layout()).values;
        let describe = |(entry, share): (mlr_core::Entry, f64)| Correction {
            classifier: members[entry.classifier].clone(),
            says: labels[entry.output].clone(),
            moved_to: labels[entry.class].clone(),
            share,
        };
        moves.into_iter().map(describe).collect()
    }
}
