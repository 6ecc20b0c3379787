//! Puts every classifier's columns in one order of classes.

use crate::error::{list, quote};
use crate::labels::{ClassFinder, Coded, is_numbering, numeric_value, sorted_order};
use crate::layout::words::{names_a_probability, words};
use crate::member::{Cells, Member, Orientation};
use crate::source::Source;
use crate::table::is_missing;
use crate::{Custom, ReadOptions, Result};
use mlr_core::Names;
use std::cmp::Ordering;
use std::collections::BTreeMap;

/// What decides the classes, beside the members' own columns.
pub struct Aligner<'a> {
    pub sources: &'a [Source<'a>],
    pub options: &'a ReadOptions,
    /// The distinct training labels, or a model's labels.
    pub labels: &'a [String],
    /// The class that a model takes lone columns for.
    pub remembered_positive: Option<usize>,
}

pub struct Classes {
    pub names: Names,
    /// Whether every input lists the classes in this order, or the user gave it.
    pub has_one_order: bool,
    /// The class that a lone column stands for, unless its header says otherwise.
    pub positive: Option<usize>,
}

impl Aligner<'_> {
    /// Chooses the classes, unless a model or the user `fixed` them, and reorders each member to match.
    pub fn align(&self, members: &mut [Member], fixed: Option<Names>) -> Result<Classes> {
        let is_fixed = matches!(fixed, Some(Names::Given(_)));
        let names = self.choose(members, fixed)?;
        let listed: Vec<String> = names.iter().map(Into::into).collect();
        let finder = ClassFinder::new(&listed);
        let positive = self.given_positive(&finder)?;
        let mut is_reordered = false;
        let mut unnamed = None;
        for member in members.iter_mut() {
            let place = self.sources[member.source].whole();
            let is_informative =
                |own: &&Vec<String>| !is_numbering(own) || own.iter().all(|name| finder.find(name).is_some());
            let own = member.classes.as_ref().filter(is_informative);
            match (&mut member.cells, own) {
                (Cells::Classes { columns, .. }, Some(own)) => {
                    let order = order_of(own, &finder).map_err(|problem| place.invalid(problem))?;
                    *columns = order.iter().map(|&at| columns[at]).collect();
                    is_reordered |= !order.is_sorted();
                }
                (Cells::Classes { columns, .. }, None) => {
                    if columns.len() != listed.len() {
                        let problem =
                            format!("{} class columns, but the classes are {}", columns.len(), list(&listed));
                        return Err(place.invalid(problem));
                    }
                    // Tools number classes in sorted order, which need not be ours.
                    let is_numbered = member.classes.is_some();
                    if is_numbered && self.options.classes.is_none() && !sorted_order(&listed).is_sorted() {
                        let question = format!(
                            "its classes are numbered, and could be {} or those sorted",
                            list(&listed)
                        );
                        return Err(place.ambiguous(question, "--classes"));
                    }
                    unnamed = Some(place);
                }
                (Cells::Lone { column, class, orientation }, _) => {
                    (*class, *orientation) =
                        self.orient(member.source, *column, &finder, positive, member.lone_class)?;
                }
                (Cells::Calls { .. } | Cells::Uniform, _) => {}
            }
        }
        let has_one_order = is_fixed || !is_reordered;
        if let Some(place) = unnamed.filter(|_| !has_one_order) {
            let question = "its classes have no names, and the other inputs list theirs in different orders";
            return Err(place.ambiguous(question, "--classes"));
        }
        let positive =
            positive.or_else(|| shared_lone_class(members)).or_else(|| self.customary_positive(&listed));
        Ok(Classes { names, has_one_order, positive })
    }

    fn choose(&self, members: &[Member], fixed: Option<Names>) -> Result<Names> {
        let mut named = members.iter().filter_map(|member| member.classes.as_deref());
        let own = named.clone().find(|names| !is_numbering(names)).or(named.next());
        let width = members.iter().find_map(|member| match &member.cells {
            Cells::Classes { columns, .. } => Some(columns.len()),
            _ => None,
        });
        let are_sorted_labels = self.options.custom == Custom::ScikitLearn
            && own.is_none_or(is_numbering)
            && self.labels.len() == width.unwrap_or(self.labels.len().max(2))
            && !members.iter().any(|member| matches!(member.cells, Cells::Calls { .. }));
        let are_positions = |labels: &[String]| is_numbering(labels) && labels[0] == "0";
        match (fixed, own, width) {
            (Some(Names::Positions(count)), Some(own), _) => {
                self.names_for_positions(count, own, &members[0])
            }
            (Some(fixed), ..) => Ok(fixed),
            (None, None, _) if are_sorted_labels && are_positions(self.labels) => {
                Ok(Names::Positions(self.labels.len()))
            }
            _ if are_sorted_labels => Ok(Names::given(self.labels)),
            (None, Some(own), _) => Ok(Names::given(own)),
            (None, None, Some(count)) => {
                self.check_unnamed(count, &members[0]).map(|()| Names::Positions(count))
            }
            (None, None, None) => Ok(Names::given(self.classes_in_values(members))),
        }
    }

    /// Under scikit-learn's custom, labels that are too few can be placed only if they count from 0.
    fn check_unnamed(&self, count: usize, first: &Member) -> Result<()> {
        let labels = self.labels.len();
        let count_from_zero = self.labels.first().is_none_or(|least| least == "0") && labels <= count;
        if self.options.custom == Custom::Files || count_from_zero {
            return Ok(());
        }
        let problem = format!(
            "it has {count} classes, but the labels have {labels} class names; list them in column order with --classes"
        );
        Err(self.sources[first.source].whole().invalid(problem))
    }

    /// A model that knows its classes by position meets columns with names.
    fn names_for_positions(&self, count: usize, own: &[String], first: &Member) -> Result<Names> {
        let numbers: Vec<String> = (0..count).map(|class| class.to_string()).collect();
        let holds_own = |names: &&[String]| {
            let finder = ClassFinder::new(names);
            own.iter().all(|name| finder.find(name).is_some())
        };
        if let Some(names) = [self.labels, &numbers].into_iter().find(holds_own) {
            return Ok(Names::given(names));
        }
        if own.len() != count || (!is_numbering(own) && own.iter().all(|name| numeric_value(name).is_some()))
        {
            let problem = format!("its classes are {}, but the model's are {}", list(own), list(self.labels));
            return Err(self.sources[first.source].whole().invalid(problem));
        }
        Ok(Names::given(own))
    }

    /// The classes when no columns name them: every label and call, in order of value or of name.
    fn classes_in_values(&self, members: &[Member]) -> Vec<String> {
        let calls =
            members.iter().flat_map(|member| match (&member.cells, self.sources[member.source].table()) {
                (Cells::Calls { column }, Some(table)) => Coded::of_column(table, *column).values,
                _ => Vec::new(),
            });
        let labels = self.labels.iter().filter(|label| !label.trim().is_empty()).cloned();
        let mut distinct = BTreeMap::new();
        for name in labels.chain(calls.filter(|call| !is_missing(call))).chain(self.options.positive.clone())
        {
            let name = name.trim().parse::<f64>().map_or(name.trim().to_owned(), |number| number.to_string());
            let key = numeric_value(&name).map_or_else(|| Names::loosen(&name), |value| value.to_string());
            distinct.entry(key).or_insert(name);
        }
        let mut names: Vec<String> = distinct.into_values().collect();
        let value = |name: &String| numeric_value(name).unwrap_or(f64::INFINITY);
        names.sort_by(|a, b| value(a).total_cmp(&value(b)));
        match &names[..] {
            [only] if matches!(numeric_value(only), Some(0.0 | 1.0)) => vec!["0".into(), "1".into()],
            _ => names,
        }
    }

    fn given_positive(&self, classes: &ClassFinder) -> Result<Option<usize>> {
        let Some(name) = &self.options.positive else { return Ok(None) };
        let refuse = |problem: &str| {
            let problem = format!("--positive {} {problem} {}", quote(name), list(classes.names()));
            self.sources[0].whole().invalid(problem)
        };
        if classes.names().len() != 2 {
            return Err(refuse("needs two classes, but they are"));
        }
        // Unnamed columns are numbered from 0, but the user speaks of them by their labels.
        let mut labels: Vec<f64> = self.labels.iter().filter_map(|label| numeric_value(label)).collect();
        labels.sort_by(f64::total_cmp);
        let counts_from_one = labels == [1.0, 2.0] && classes.names() == ["0", "1"];
        let class = match counts_from_one {
            true => labels.iter().position(|&label| Some(label) == numeric_value(name)),
            false => classes.find(name),
        };
        class.map(Some).ok_or_else(|| refuse("is not one of the classes"))
    }

    /// scikit-learn's lone columns are the second of the sorted classes.
    fn customary_positive(&self, classes: &[String]) -> Option<usize> {
        (self.options.custom == Custom::ScikitLearn && classes.len() == 2).then(|| sorted_order(classes)[1])
    }

    /// The class of a lone column, and how that is known. `trained` is its class in the training input.
    fn orient(
        &self,
        source: usize,
        column: usize,
        classes: &ClassFinder,
        given: Option<usize>,
        trained: Option<usize>,
    ) -> Result<(usize, Orientation)> {
        let names = classes.names();
        let source = &self.sources[source];
        if names.len() != 2 {
            let problem =
                format!("one column of probabilities needs two classes, but they are {}", list(names));
            return Err(source.whole().invalid(problem));
        }
        let place = source.place(None, Some(column));
        let header = source.header(column);
        match (header.and_then(|header| shown_by(header, names)), given) {
            (Some(shown), Some(given)) if shown != given => {
                let shown = quote(&names[shown]);
                let given = quote(&names[given]);
                return Err(
                    place.invalid(format!("the header shows {shown}, but the positive class is {given}"))
                );
            }
            (Some(class), _) | (_, Some(class)) => return Ok((class, Orientation::Stated)),
            (None, None) => {}
        }
        if let Some(class) = trained {
            return Ok((class, Orientation::Assumed));
        }
        let may_mean_zero = header.is_some_and(hints_at_zero) && self.options.custom == Custom::Files;
        let assumed =
            self.remembered_positive.or_else(|| self.customary_positive(names)).or_else(|| truth(names));
        assumed.filter(|_| !may_mean_zero).map(|class| (class, Orientation::Assumed)).ok_or_else(|| {
            let question =
                format!("this could be the probability of {} or of {}", quote(&names[0]), quote(&names[1]));
            place.ambiguous(question, "--positive")
        })
    }
}

/// The class of every lone column, if there are any and they agree.
fn shared_lone_class(members: &[Member]) -> Option<usize> {
    let mut classes = members.iter().filter_map(|member| match member.cells {
        Cells::Lone { class, .. } => Some(class),
        _ => None,
    });
    classes.next().filter(|&first| classes.all(|class| class == first))
}

/// Where each class stands among an input's own names.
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
        (None, Some(name)) => Err(format!(
            "the class {} is not among {}; if it is no class, leave it out with --ignore",
            quote(name),
            list(classes.names())
        )),
        (None, None) => Ok(order.into_iter().flatten().collect()),
    }
}

/// The class that a lone column's header names, at its start or its end.
pub fn shown_by(header: &str, classes: &[String]) -> Option<usize> {
    let header = header.strip_suffix(".0").unwrap_or(header);
    let header_words = words(header);
    if header_words.last().is_some_and(|word| word == "false") {
        return ClassFinder::new(classes).find("false");
    }
    let words_shown = |class: &String| {
        let (class_words, rest) = match numeric_value(class) {
            // A bare number could be a classifier's own, as in `model_1`.
            Some(value) if value < 0.0 || !names_a_probability(header) => return 0,
            Some(value) => {
                let spellings = [words(class), words(&value.to_string())];
                let rest = |own: Vec<String>| Some((own.len(), header_words.strip_suffix(&own[..])?));
                spellings.into_iter().find_map(rest).unwrap_or_default()
            }
            None => {
                let own = words(class);
                let rest = header_words.strip_suffix(&own[..]).or(header_words.strip_prefix(&own[..]));
                rest.map_or((0, &[][..]), |rest| (own.len(), rest))
            }
        };
        let is_negated = rest.iter().any(|word| ["not", "non", "no"].contains(&word.as_str()));
        if is_negated { 0 } else { class_words }
    };
    match words_shown(&classes[0]).cmp(&words_shown(&classes[1])) {
        Ordering::Greater => Some(0),
        Ordering::Less => Some(1),
        Ordering::Equal => None,
    }
}

/// Whether a header such as `.pred_0` or `X0` may mean class 0, without saying so plainly.
fn hints_at_zero(header: &str) -> bool {
    let is_vague = |word: &str| ["pred", "prediction", "x", "y"].contains(&word);
    matches!(&words(header)[..], [.., before, last] if last == "0" && is_vague(before))
}

/// Of the classes 0 and 1, or false and true, the second.
fn truth(classes: &[String]) -> Option<usize> {
    match (numeric_value(&classes[0])?, numeric_value(&classes[1])?) {
        (0.0, 1.0) => Some(1),
        (1.0, 0.0) => Some(0),
        _ => None,
    }
}
