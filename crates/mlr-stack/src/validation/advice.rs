//! What a comparison means, in plain words.

use super::comparison::{Comparison, Difference, Entrant};
use super::interval::{LEAST_ROWS, Units};
use crate::method::Method;
use crate::notice::Notice;

/// A smaller share of a gain is not worth a sentence.
const LEAST_SHARE: f64 = 0.05;

/// `single` names the classifier that the folds chose most often.
pub fn advise(comparison: &Comparison, units: &Units, single: &str) -> (String, Option<Notice>) {
    let Comparison { methods, baseline, metric, .. } = comparison;
    let best = &methods[0];
    if !units.are_enough {
        let advice = format!(
            "There is too little to judge: it takes {LEAST_ROWS} held-out rows, from two or more {}. A plain mean is the safest blend.",
            units.kind.replace("rows", "folds")
        );
        return (advice, None);
    }
    let is_gain = |difference: &Difference| difference.verdict == "better";
    let is_like_prior =
        |entrant: &Entrant| entrant.vs_prior.as_ref().is_some_and(|difference| !is_gain(difference));
    if methods.iter().chain([baseline]).all(is_like_prior) {
        let advice = "Use none of these: nothing beats the class frequencies by more than noise. Either the rows are too few, or the labels do not match them.";
        return (advice.into(), Some(Notice::NoBetterThanPrior));
    }
    let is_blend =
        |entrant: &Entrant| ![Method::BestSingle.name(), Method::Prior.name()].contains(&&*entrant.name);
    if !methods.iter().any(is_blend) {
        let lack = if comparison.ending.is_some() { "finished; allow more time" } else { "was compared" };
        return (format!("No blend {lack}. The training rows choose the classifier {single:?}."), None);
    }
    let no_gain = Notice::NoGain { best: single.into() };
    let leads = comparison.goal.as_loss(best.score - baseline.score) < 0.0;
    if !leads || best.name == Method::BestSingle.name() {
        if comparison.ending.is_some() {
            return (
                format!("No blend that finished beats the classifier {single:?}. Allow more time."),
                None,
            );
        }
        return (format!("Use the classifier {single:?} alone: no blend beats it."), Some(no_gain));
    }

    let mut sentences = vec![format!(
        "Use {}: its held-out {metric} is {:.4}, against {:.4} for the classifier that the training rows choose, {single:?}.",
        best.name, best.score, baseline.score
    )];
    let is_sure = is_gain(&best.vs_best_classifier);
    if !is_sure {
        sentences.push("That lead could be noise.".into());
    }
    sentences.extend(comparison.recalibrated.as_ref().and_then(|recalibrated| {
        let share = (baseline.score - recalibrated.score) / (baseline.score - best.score);
        let part = if share >= 1.0 { "All".into() } else { format!("{:.0}%", 100.0 * share) };
        let sentence = format!(
            "{part} of the gain is only recalibration, by which one classifier alone gets {:.4}.",
            recalibrated.score
        );
        (share >= LEAST_SHARE).then_some(sentence)
    }));
    let is_tied =
        |method: &&Entrant| method.vs_best.score.is_noise && method.name != Method::BestSingle.name();
    let tied: Vec<&str> = methods[1..].iter().filter(is_tied).map(|method| &method.name[..]).collect();
    if !tied.is_empty() {
        sentences.push(format!("Its lead over {} is noise.", tied.join(", ")));
    }
    (sentences.join(" "), None)
}
