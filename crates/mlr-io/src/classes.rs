//! Puts every classifier's columns in one order of classes.

use crate::Result;
use crate::error::{list, quote};
use crate::labels::{ClassFinder, Coded, numeric_value};
use crate::layout::words::{names_a_probability, words};
use crate::member::{Cells, Member, Source};
use mlr_core::Names;
use std::collections::BTreeMap;

pub struct Classes {
    pub names: Names,
    /// Whether every file lists the classes in this order, or the user gave it.
    pub has_one_order: bool,
    /// The class that the user said lone columns stand for.
    pub positive: Option<usize>,
}

/// Whether names are only the numbers that a data frame gives to unnamed columns.
fn is_default_header(names: &[String]) -> bool {
    (0..=1).any(|base| names.iter().enumerate().all(|(at, name)| *name == (at + base).to_string()))
}

/// Chooses the classes and reorders each member's columns to match.
///
/// `fixed` comes from the model or the user. `labels` are the distinct labels, if there are any.
pub fn align(
    members: &mut [Member],
    sources: &[Source],
    fixed: Option<Names>,
    labels: &[String],
    positive: Option<&str>,
    is_ordered_by_user: bool,
) -> Result<Classes> {
    let place = |member: &Member| sources[member.source].place(None, None);
    let own = members.iter().filter_map(|member| member.classes.as_ref());
    let own = own.clone().find(|names| !is_default_header(names)).or(own.clone().next());
    let columns =
        members.iter().find(|member| matches!(member.cells, Cells::Classes { .. })).and_then(Member::width);
    let is_fixed = matches!(fixed, Some(Names::Given(_)));
    let names = match (fixed, own, columns) {
        (Some(Names::Given(names)), ..) => Names::Given(names),
        (Some(Names::Positions(count)), Some(own), _) => {
            let numbers: Vec<String> = (0..count).map(|class| class.to_string()).collect();
            Names::given(if own.iter().all(|name| numbers.contains(name)) { &numbers } else { own })
        }
        (Some(positions), ..) => positions,
        (None, Some(own), _) => Names::given(own),
        (None, None, Some(count)) => Names::Positions(count),
        (None, None, None) => Names::given(from_values(members, sources, labels, positive)),
    };
    let listed: Vec<String> = names.iter().map(Into::into).collect();
    let finder = ClassFinder::new(&listed);
    let find_positive = |name: &str| {
        finder.find(name).ok_or_else(|| {
            place(&members[0]).invalid(format!(
                "--positive {} is not one of the classes {}",
                quote(name),
                list(&listed)
            ))
        })
    };
    let positive = positive.map(find_positive).transpose()?;

    let (mut orders, mut unnamed) = (Vec::new(), None);
    for member in members {
        let place = place(member);
        let width = member.width().unwrap_or(listed.len());
        let own = member
            .classes
            .as_ref()
            .filter(|own| !is_default_header(own) || own.iter().all(|name| finder.find(name).is_some()));
        match (&mut member.cells, own) {
            (Cells::Classes { columns, .. }, Some(own)) => {
                let order = order_of(own, &finder).map_err(|problem| place.invalid(problem))?;
                *columns = order.iter().map(|&at| columns[at]).collect();
                orders.push(order);
            }
            (Cells::Binary { .. }, _) if listed.len() != 2 => {
                return Err(place.invalid(format!(
                    "one column of probabilities needs two classes, but they are {}",
                    list(&listed)
                )));
            }
            _ if width != listed.len() => {
                return Err(
                    place.invalid(format!("{width} class columns, but the classes are {}", list(&listed)))
                );
            }
            // Tools number classes in sorted order, which need not be ours.
            (Cells::Classes { .. }, None)
                if member.classes.is_some() && !is_ordered_by_user && !is_sorted(&listed) =>
            {
                return Err(place.ambiguous(
                    format!("its classes are numbered, and could be {} or those sorted", list(&listed)),
                    "--classes",
                ));
            }
            (Cells::Classes { .. }, None) => unnamed = Some(place),
            (Cells::Binary { column, positive: own }, _) => {
                let header = sources[member.source].table().and_then(|table| table.name(*column));
                let shown = header.and_then(|header| shown_by(header, &listed));
                *own = shown
                    .or(positive)
                    .or_else(|| truth(&listed).filter(|_| !header.is_some_and(hints_at_zero)))
                    .ok_or_else(|| {
                        let question = format!(
                            "this could be the probability of {} or of {}",
                            quote(&listed[0]),
                            quote(&listed[1])
                        );
                        sources[member.source].place(None, Some(*column)).ambiguous(question, "--positive")
                    })?;
                if let Some(class) = positive.filter(|class| class != own) {
                    let problem = format!(
                        "the header shows {}, but the positive class is {}",
                        quote(&listed[*own]),
                        quote(&listed[class])
                    );
                    return Err(sources[member.source].place(None, Some(*column)).invalid(problem));
                }
            }
            (Cells::Calls { .. }, _) => {}
        }
    }
    let has_one_order = is_fixed || orders.iter().all(|order| order.is_sorted());
    if let Some(place) = unnamed.filter(|_| !has_one_order) {
        return Err(place.ambiguous(
            "its classes have no names, and the other files list theirs in different orders",
            "--classes",
        ));
    }
    Ok(Classes { names, has_one_order, positive })
}

/// Where each class stands among a file's own names.
fn order_of(own: &[String], classes: &ClassFinder) -> Result<Vec<usize>, String> {
    let mut order = vec![None; classes.names().len()];
    let mut extra = None;
    for (at, name) in own.iter().enumerate() {
        match classes.find(name) {
            Some(class) if order[class].is_none() => order[class] = Some(at),
            _ => extra = extra.or(Some(name)),
        }
    }
    match (order.iter().position(Option::is_none), extra) {
        (Some(class), _) => {
            Err(format!("no column for the class {}; it has {}", quote(&classes.names()[class]), list(own)))
        }
        (None, Some(name)) => {
            Err(format!("the class {} is not among {}", quote(name), list(classes.names())))
        }
        (None, None) => Ok(order.into_iter().flatten().collect()),
    }
}

/// The classes when no columns name them: every label and call, in order of value or of name.
fn from_values(
    members: &[Member],
    sources: &[Source],
    labels: &[String],
    positive: Option<&str>,
) -> Vec<String> {
    let calls = members.iter().flat_map(|member| match (&member.cells, sources[member.source].table()) {
        (Cells::Calls { column }, Some(table)) => Coded::new(table, *column).values,
        _ => Vec::new(),
    });
    let calls = calls.filter(|call| !crate::table::is_missing(call));
    let mut distinct = BTreeMap::new();
    let labels = labels.iter().filter(|label| !label.trim().is_empty()).cloned();
    for name in labels.chain(calls).chain(positive.map(str::to_owned)) {
        let name = name.trim().parse::<f64>().map_or(name.trim().to_owned(), |number| number.to_string());
        distinct.entry(name.to_lowercase()).or_insert(name);
    }
    let mut names: Vec<String> = distinct.into_values().collect();
    names.sort_by(|a, b| {
        numeric_value(a).unwrap_or(f64::MAX).total_cmp(&numeric_value(b).unwrap_or(f64::MAX))
    });
    match &names[..] {
        [only] if matches!(numeric_value(only), Some(0.0 | 1.0)) => vec!["0".into(), "1".into()],
        _ => names,
    }
}

/// The class that a lone column's header names, at its start or its end.
fn shown_by(header: &str, classes: &[String]) -> Option<usize> {
    let header = header.strip_suffix(".0").unwrap_or(header);
    let header_words = words(header);
    if header_words.last().is_some_and(|word| word == "false") {
        return ClassFinder::new(classes).find("false");
    }
    let length_shown = |class: &String| {
        let class_words = words(class);
        let rest = match numeric_value(class) {
            Some(value) => header_words
                .strip_suffix(&class_words[..])
                .filter(|_| value >= 0.0 && names_a_probability(header)),
            None => {
                header_words.strip_suffix(&class_words[..]).or(header_words.strip_prefix(&class_words[..]))
            }
        };
        let is_negated = |word: &String| ["not", "non", "no"].contains(&word.as_str());
        if rest.is_some_and(|rest| !rest.iter().any(is_negated)) { class_words.len() } else { 0 }
    };
    match length_shown(&classes[0]).cmp(&length_shown(&classes[1])) {
        std::cmp::Ordering::Greater => Some(0),
        std::cmp::Ordering::Less => Some(1),
        std::cmp::Ordering::Equal => None,
    }
}

/// Whether a header such as `.pred_0` or `X0` may mean class 0, without saying so plainly.
fn hints_at_zero(header: &str) -> bool {
    matches!(&words(header)[..], [.., before, last] if last == "0" && ["pred", "x", "y"].contains(&before.as_str()))
}

fn is_sorted(names: &[String]) -> bool {
    let values: Option<Vec<f64>> = names.iter().map(|name| numeric_value(name)).collect();
    values.map_or(names.is_sorted(), |values| values.is_sorted())
}

/// Of the classes 0 and 1, or false and true, the second.
fn truth(classes: &[String]) -> Option<usize> {
    match (numeric_value(&classes[0])?, numeric_value(&classes[1])?) {
        (0.0, 1.0) => Some(1),
        (1.0, 0.0) => Some(0),
        _ => None,
    }
}
