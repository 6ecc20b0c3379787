//! Finds classifiers in new input by the columns that they had in training.

use super::ModelNeeds;
use crate::error::list;
use crate::format::Sheet;
use crate::layout::Hints;
use crate::member::{self, Cells, Member};
use crate::source::Source;
use crate::{Custom, ReadOptions, Result};
use mlr_core::{ClassifierInput, NameIndex, Names};

/// The classifiers of all the inputs.
pub fn members(
    sources: &[Source<'_>],
    model: ModelNeeds<'_>,
    hints: &Hints,
    options: &ReadOptions,
) -> Result<Vec<Member>> {
    let mut members = Vec::new();
    for (index, source) in sources.iter().enumerate().filter(|(_, source)| source.has_predictions) {
        // The user's own word on the columns comes before the model's.
        let may_recall = options.classes.is_none() && options.columns.is_empty() && source.rows() > 0;
        let recall = Recall { index, source, model, hints };
        match may_recall.then(|| recall.members()).transpose()?.flatten() {
            Some(recalled) => members.extend(recalled),
            None => members.extend(member::members_of(index, source, hints, options)?),
        }
    }
    Ok(members)
}

struct Recall<'a> {
    index: usize,
    source: &'a Source<'a>,
    model: ModelNeeds<'a>,
    hints: &'a Hints,
}

/// The columns of a table that may be predictions, by name.
struct Headers {
    free: Vec<usize>,
    index: NameIndex,
}

impl Headers {
    /// A table with a repeated name has none, since either column could be meant.
    fn of(source: &Source<'_>) -> Option<Self> {
        let free = source.free_columns();
        let names: Vec<&str> = free.iter().map(|&column| source.header(column)).collect::<Option<_>>()?;
        let index = Names::given(names.iter().copied()).index();
        let are_distinct = names.iter().enumerate().all(|(at, name)| index.find(name) == Some(at));
        (are_distinct && !names.is_empty()).then_some(Self { free, index })
    }

    fn find(&self, trained: &ClassifierInput) -> Option<Vec<usize>> {
        let column = |header: &String| Some(self.free[self.index.find(header)?]);
        trained.headers.iter().map(column).collect::<Option<_>>().filter(|_| !trained.headers.is_empty())
    }
}

impl Recall<'_> {
    fn members(&self) -> Result<Option<Vec<Member>>> {
        let is_wide = self.model.conventions.reading.is_wide;
        match Headers::of(self.source) {
            Some(headers) if is_wide && self.hints.is_only_input => self.by_wide_headers(&headers),
            // One table for a model that needs several classifiers must be split afresh.
            Some(_) if self.hints.is_only_input && self.model.needed.len() > 1 => Ok(None),
            Some(headers) => Ok(self.by_own_headers(&headers).map(|member| vec![member])),
            None if is_wide && self.hints.is_only_input => Ok(self.by_wide_positions()),
            None => Ok(None),
        }
    }

    fn member(&self, trained: &ClassifierInput, columns: Vec<usize>, name: Option<String>) -> Member {
        let cells = match columns[..] {
            [column] if trained.lone_class.is_some() => Cells::lone(column),
            [column] => Cells::Calls { column },
            _ => Cells::Classes { start: 0, columns },
        };
        let classes = matches!(cells, Cells::Classes { .. }).then(|| self.hints.classes.clone());
        Member { classes, ..Member::new(self.index, name, cells) }
    }

    fn by_wide_headers(&self, headers: &Headers) -> Result<Option<Vec<Member>>> {
        let trained = &self.model.conventions.classifiers;
        let found: Vec<Option<Vec<usize>>> = trained.iter().map(|trained| headers.find(trained)).collect();
        let Some(&lacking) =
            self.model.needed.iter().find(|&&classifier| found.get(classifier).is_none_or(Option::is_none))
        else {
            let member = |(classifier, columns): (usize, Option<Vec<usize>>)| {
                let name = Some(self.hints.classifiers[classifier].clone());
                Some(Member {
                    classifier: Some(classifier),
                    ..self.member(&trained[classifier], columns?, name)
                })
            };
            let members: Vec<Member> = found.into_iter().enumerate().filter_map(member).collect();
            return Ok((!members.is_empty()).then_some(members));
        };
        // With no names of their own, the classifiers could only be taken by position.
        let lacked = trained.get(lacking).map_or(&[][..], |trained| &trained.headers);
        if matches!(self.model.layout.classifiers(), Names::Positions(_)) && !lacked.is_empty() {
            return Err(self.source.whole().invalid(format!("it lacks the columns {}", list(lacked))));
        }
        Ok(None)
    }

    /// The one classifier of a table, if it has the headers of its namesake or only one classifier's.
    fn by_own_headers(&self, headers: &Headers) -> Option<Member> {
        let trained = &self.model.conventions.classifiers;
        let with_columns = |trained| Some((trained, headers.find(trained)?));
        let namesake = self.hints.classifiers.iter().position(|name| Some(name) == self.source.name.as_ref());
        let (trained, columns) = namesake.and_then(|at| with_columns(trained.get(at)?)).or_else(|| {
            let mut fitting = trained.iter().filter_map(with_columns);
            fitting.next().filter(|first| fitting.all(|other| other.1 == first.1))
        })?;
        // More columns with such names would be more classes, or more classifiers.
        let table = self.source.table()?;
        let is_like_them = |&column: &usize| !columns.contains(&column) && table.has_fractions(column);
        let is_numbered = trained.headers.iter().all(|header| header.parse::<usize>().is_ok());
        if is_numbered && headers.free.iter().any(is_like_them) {
            return None;
        }
        Some(self.member(trained, columns, self.source.name.clone()))
    }

    /// A matrix as wide as the training table's predictions has them in the same places.
    fn by_wide_positions(&self) -> Option<Vec<Member>> {
        let trained = &self.model.conventions.classifiers;
        let free = match &self.source.sheet {
            Sheet::Array(array) if array.shape.len() == 2 => (0..array.width()).collect(),
            Sheet::Table(table) if table.header.is_none() => self.source.free_columns(),
            _ => return None,
        };
        let mut places: Vec<usize> = trained.iter().flat_map(|trained| trained.columns.clone()).collect();
        places.sort_unstable();
        let has_calls =
            trained.iter().any(|trained| trained.columns.len() == 1 && trained.lone_class.is_none());
        if places.len() != free.len() || (has_calls && self.source.table().is_none()) {
            return None;
        }
        let member = |trained: &ClassifierInput| {
            let columns =
                trained.columns.iter().map(|place| free[places.partition_point(|other| other < place)]);
            Member { classes: None, is_in_model_order: true, ..self.member(trained, columns.collect(), None) }
        };
        Some(trained.iter().map(member).collect())
    }
}

/// Gives a lone column the class that it had in training, and refuses columns with no names whose
/// order in training was not the model's. `class_places` says where each of the model's classes now stands.
pub fn recall_order(
    member: &mut Member,
    source: &Source<'_>,
    model: ModelNeeds<'_>,
    classifier: usize,
    class_places: &[usize],
    options: &ReadOptions,
) -> Result<()> {
    let Some(trained) = model.trained(classifier) else { return Ok(()) };
    if member.headers(source) == trained.headers || source.header(member.columns()[0]).is_none() {
        member.lone_class = trained.lone_class.map(|class| class_places[class]);
    }
    let is_unnamed = matches!(member.cells, Cells::Classes { .. })
        && member.classes.is_none()
        && !member.is_in_model_order;
    let classes: Vec<String> = model.layout.classes().iter().map(Into::into).collect();
    let could_be_sorted =
        options.custom == Custom::ScikitLearn && !crate::labels::sorted_order(&classes).is_sorted();
    let has_two_orders = !trained.headers.is_empty() && (!trained.columns.is_sorted() || could_be_sorted);
    if is_unnamed && has_two_orders && options.classes.is_none() {
        let question = "its columns have no names, and could be in their order in training or in another";
        return Err(source.whole().ambiguous(question, "column names, or --classes"));
    }
    Ok(())
}
