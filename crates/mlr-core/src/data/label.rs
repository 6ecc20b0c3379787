//! The classes as the user's labels spell them, so that predictions come back in the same terms.

use serde::{Deserialize, Serialize};

crate::keywords! {
    /// The type that labels had in the user's file or array.
    pub enum LabelType {
        /// True or false, in any case.
        Boolean = "boolean",
        /// Whole numbers of up to 64 bits.
        Integer = "integer",
        /// Any finite numbers.
        Float = "float",
        /// Anything else.
        Text = "text",
    }
}

impl LabelType {
    /// Whether a label can be read as this type.
    pub fn admits(self, label: &str) -> bool {
        match self {
            Self::Boolean => label.eq_ignore_ascii_case("true") || label.eq_ignore_ascii_case("false"),
            Self::Integer => label.parse::<i64>().is_ok() || label.parse::<u64>().is_ok(),
            Self::Float => label.parse().is_ok_and(f64::is_finite),
            Self::Text => true,
        }
    }

    /// The narrowest type of labels that are known only as text. A code such as `007` is no number.
    pub fn infer(labels: &[String]) -> Self {
        let is_code = |label: &String| matches!(label.as_bytes(), [b'+', ..] | [b'0', b'0'..=b'9', ..]);
        let admits_all = |kind: &Self| labels.iter().all(|label| kind.admits(label) && !is_code(label));
        Self::ALL.iter().copied().find(admits_all).unwrap_or(Self::Text)
    }
}

/// One label for each class, in the model's order of classes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Labels {
    /// Their type.
    #[serde(rename = "type")]
    pub kind: LabelType,
    /// Their spelling.
    pub values: Vec<String>,
}

impl Labels {
    /// Labels of the given type if they all fit it, and otherwise of the type that their text shows.
    pub fn new(values: Vec<String>, kind: Option<LabelType>) -> Self {
        let fitting = kind.filter(|kind| values.iter().all(|label| kind.admits(label)));
        Self { kind: fitting.unwrap_or_else(|| LabelType::infer(&values)), values }
    }
}

/// A label's value if it is a number or a truth value.
pub fn numeric_value(text: &str) -> Option<f64> {
    match text.trim().to_lowercase().as_str() {
        "false" => Some(0.0),
        "true" => Some(1.0),
        other => other.parse().ok().filter(|value: &f64| value.is_finite()),
    }
}

/// The positions of the names in increasing order: of value if all are numbers, and else of text.
pub fn sorted_order(names: &[String]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..names.len()).collect();
    match names.iter().map(|name| numeric_value(name)).collect::<Option<Vec<f64>>>() {
        Some(values) => order.sort_by(|&a, &b| values[a].total_cmp(&values[b])),
        None => order.sort_by_key(|&position| &names[position]),
    }
    order
}
