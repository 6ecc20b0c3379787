//! Pairs the classifiers of new input with a model's own.

use super::ModelNeeds;
use crate::error::{list, quote};
use crate::layout::words::{is_default_name, is_stage_word, words};
use crate::member::{self, Member};
use crate::source::Source;
use crate::{ReadOptions, Result};
use mlr_core::Names;
use std::collections::HashMap;
use std::hash::Hash;

/// Why a member is taken for a classifier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    Name,
    /// Its columns have headers that only this classifier had.
    Headers,
    /// Its name differs only in words such as `oof` and `test`.
    LikeName,
    /// `--names` says so.
    GivenName,
    Position,
}

#[derive(Clone, Copy)]
pub struct Pairing {
    pub classifier: usize,
    pub member: usize,
    pub basis: Basis,
}

/// A few words on how the classifiers were matched.
pub fn describe(pairings: &[Pairing]) -> String {
    let ways = [
        (Basis::Name, "name"),
        (Basis::Headers, "headers"),
        (Basis::LikeName, "like names"),
        (Basis::GivenName, "the given names"),
        (Basis::Position, "position"),
    ];
    let used = ways.iter().filter(|(basis, _)| pairings.iter().any(|pairing| pairing.basis == *basis));
    match &used.map(|&(_, way)| way).collect::<Vec<_>>()[..] {
        [] => "no classifier needed".into(),
        ways => format!("classifiers by {}", ways.join(" and ")),
    }
}

/// A member for each classifier that the model needs, in the model's order.
pub fn pair(
    members: &[Member],
    sources: &[Source<'_>],
    model: ModelNeeds<'_>,
    options: &ReadOptions,
) -> Result<Vec<Pairing>> {
    let offered = member::names_of(members, sources, options)?;
    let mut pairer = Pairer {
        members,
        sources,
        model,
        trained_names: model.layout.classifiers().iter().map(Into::into).collect(),
        found: vec![None; model.layout.shape().classifiers()],
        is_taken: vec![false; members.len()],
    };
    let offered_names: Vec<String> = offered.iter().map(Into::into).collect();
    let are_both_named = matches!((model.layout.classifiers(), &offered), (Names::Given(_), Names::Given(_)));
    if options.names.is_none() && members.iter().all(|member| member.classifier.is_some()) {
        pairer.by_key(Basis::Headers, Some, |member| members[member].classifier);
    } else if are_both_named {
        pairer.by_name(&offered_names, if options.names.is_some() { Basis::GivenName } else { Basis::Name });
        if options.names.is_none() {
            pairer.by_likeness(&offered_names);
        }
    } else if options.trust_input || !has_foreign_headers(members, sources, model) {
        pairer.by_position()?;
    }
    let missing = |classifier: usize| {
        sources[members[0].source].whole().invalid(format!(
            "the classifier {} is missing; the input has {}, and each is named after its file, or by --names",
            model.name(classifier),
            list(&offered_names)
        ))
    };
    let pairings: Vec<Pairing> = model
        .needed
        .iter()
        .map(|&classifier| pairer.found[classifier].ok_or_else(|| missing(classifier)))
        .collect::<Result<_>>()?;
    if !options.trust_input {
        pairer.check(&pairings)?;
    }
    Ok(pairings)
}

/// Whether one table's columns have names of their own that are neither classes nor a named model's headers.
fn has_foreign_headers(members: &[Member], sources: &[Source<'_>], model: ModelNeeds<'_>) -> bool {
    let is_foreign = |member: &Member| {
        let headers = member.headers(&sources[member.source]);
        member.classes.is_none() && !headers.iter().all(|header| is_default_name(header))
    };
    matches!(model.layout.classifiers(), Names::Given(_))
        && member::is_only_input(sources)
        && members.iter().any(is_foreign)
}

struct Pairer<'a> {
    members: &'a [Member],
    sources: &'a [Source<'a>],
    model: ModelNeeds<'a>,
    trained_names: Vec<String>,
    found: Vec<Option<Pairing>>,
    is_taken: Vec<bool>,
}

/// The position that has each key, or `None` for a key that several have.
fn owners<K: Eq + Hash>(count: usize, key: impl Fn(usize) -> Option<K>) -> HashMap<K, Option<usize>> {
    let mut owners = HashMap::new();
    for (at, key) in (0..count).filter_map(|at| Some((at, key(at)?))) {
        owners.entry(key).and_modify(|only| *only = None).or_insert(Some(at));
    }
    owners
}

/// The words of a name that say which classifier it is, and not which rows it predicted.
fn own_words(name: &str) -> Vec<String> {
    words(name).into_iter().filter(|word| !is_stage_word(word)).collect()
}

/// Each name's words, less those that all the names begin or end with. Bare numbers say too little.
fn distinctive_words(names: &[String]) -> Vec<Option<Vec<String>>> {
    let mut each: Vec<Vec<String>> = names.iter().map(|name| own_words(name)).collect();
    for _ in 0..2 {
        while each.len() > 1 && each.iter().all(|own| !own.is_empty() && own.last() == each[0].last()) {
            each.iter_mut().for_each(|own| drop(own.pop()));
        }
        each.iter_mut().for_each(|own| own.reverse());
    }
    let has_letters = |own: &Vec<String>| own.iter().any(|word| word.starts_with(char::is_alphabetic));
    each.into_iter().map(|own| Some(own).filter(has_letters)).collect()
}

impl Pairer<'_> {
    /// Pairs what is still unpaired, where one classifier and one member alone share a key.
    fn by_key<K: Eq + Hash>(
        &mut self,
        basis: Basis,
        classifier_key: impl Fn(usize) -> Option<K>,
        member_key: impl Fn(usize) -> Option<K>,
    ) {
        let members = owners(self.members.len(), member_key);
        for (key, classifier) in owners(self.found.len(), classifier_key) {
            let Some((classifier, member)) = classifier.zip(members.get(&key).copied().flatten()) else {
                continue;
            };
            if self.found[classifier].is_none() && !self.is_taken[member] {
                self.found[classifier] = Some(Pairing { classifier, member, basis });
                self.is_taken[member] = true;
            }
        }
    }

    fn by_name(&mut self, offered: &[String], basis: Basis) {
        let trained = self.trained_names.clone();
        self.by_key(basis, |at| Some(&trained[at]), |at| Some(&offered[at]));
        if self.found.iter().any(Option::is_none) {
            self.by_key(
                basis,
                |at| Some(Names::loosen(&trained[at])),
                |at| Some(Names::loosen(&offered[at])),
            );
        }
    }

    fn by_likeness(&mut self, offered: &[String]) {
        if self.model.needed.iter().all(|&classifier| self.found[classifier].is_some()) {
            return;
        }
        let Self { members, sources, model, .. } = *self;
        let trained = self.trained_names.clone();
        let trained_words = |at: usize| Some(own_words(&trained[at]));
        self.by_key(Basis::LikeName, trained_words, |at| Some(own_words(&offered[at])));
        // A file alone in its folder, or an array alone in its archive, has other names than it had among several.
        let is_alone = |member: usize| members[member].name == sources[members[member].source].name;
        for alias in 0..sources.iter().map(|source| source.aliases.len()).max().unwrap_or(0) {
            let alias_words = |at: usize| {
                let name = sources[members[at].source].aliases.get(alias).filter(|_| is_alone(at))?;
                Some(own_words(name)).filter(|words| !words.is_empty())
            };
            self.by_key(Basis::LikeName, trained_words, alias_words);
        }
        // With one classifier, any header at all would be its own.
        if trained.len() > 1 {
            self.by_key(
                Basis::Headers,
                |at| trained_headers(model, at),
                |at| offered_headers(&members[at], sources),
            );
        }
        let ours = distinctive_words(&trained);
        let theirs = distinctive_words(offered);
        self.by_key(Basis::LikeName, |at| ours[at].as_ref(), |at| theirs[at].as_ref());
    }

    fn by_position(&mut self) -> Result<()> {
        let expected = self.found.len();
        let offered = self.members.len();
        if expected != offered {
            let problem =
                format!("the model takes {expected} classifiers by position, but the input has {offered}");
            return Err(self.sources[self.members[0].source].whole().invalid(problem));
        }
        self.by_key(Basis::Position, Some, Some);
        Ok(())
    }

    /// Fails if a member's own name or headers are plainly those of another classifier.
    fn check(&self, pairings: &[Pairing]) -> Result<()> {
        let is_bare =
            |member: &Member| member.name.is_none() && self.sources[member.source].table().is_none();
        if self.members.iter().all(is_bare) {
            return Ok(());
        }
        let by_headers = owners(self.found.len(), |at| trained_headers(self.model, at));
        let shared_headers =
            owners(self.members.len(), |at| offered_headers(&self.members[at], self.sources));
        let are_named = matches!(self.model.layout.classifiers(), Names::Given(_));
        let telling = |name: &str| Some(own_words(name)).filter(|words| are_named && !words.is_empty());
        let by_words = owners(self.found.len(), |at| telling(&self.trained_names[at]));
        let named_by = |name: &str| *by_words.get(&telling(name)?)?;
        for &Pairing { classifier, member, basis } in pairings {
            let own = &self.members[member];
            let source = &self.sources[own.source];
            // Headers that all the new inputs share are a change of style, and name no classifier.
            let headers =
                offered_headers(own, self.sources).filter(|headers| shared_headers[headers].is_some());
            let owner = headers.as_ref().and_then(|headers| *by_headers.get(headers)?);
            let has_lost_its_own = trained_headers(self.model, classifier)
                .is_some_and(|headers| shared_headers.contains_key(&headers));
            let owner = owner.filter(|_| basis != Basis::Name || has_lost_its_own);
            let named = match (basis, &own.headers(source)[..]) {
                (Basis::Name | Basis::Headers, _) => None,
                (_, [header]) if owner.is_none() && named_by(header).is_some() => named_by(header),
                _ => own.name.as_deref().and_then(named_by),
            };
            let evidence = [("headers are", owner), ("name is", named)];
            if let Some((what, other)) = evidence
                .into_iter()
                .find_map(|(what, other)| Some((what, other.filter(|&other| other != classifier)?)))
            {
                return Err(source.whole().invalid(format!(
                    "{} was taken for the classifier {}, but its {what} like those of {}{}; check the order and --names, or pass --trust-input",
                    own.name.as_deref().map_or("a classifier".into(), quote),
                    self.model.name(classifier),
                    self.model.name(other),
                    self.describe_headers(own, classifier),
                )));
            }
        }
        Ok(())
    }

    fn describe_headers(&self, member: &Member, classifier: usize) -> String {
        let ours = member.headers(&self.sources[member.source]);
        match self.model.trained(classifier).map(|trained| &trained.headers) {
            Some(trained) if !trained.is_empty() && !ours.is_empty() && *trained != ours => {
                format!(" (it has {}, not {})", list(ours), list(trained))
            }
            _ => String::new(),
        }
    }
}

/// Headers as a key, whatever their order. There is none for columns without them.
fn header_key(mut headers: Vec<String>) -> Option<Vec<String>> {
    headers.sort_unstable();
    (!headers.is_empty()).then_some(headers)
}

fn trained_headers(model: ModelNeeds<'_>, classifier: usize) -> Option<Vec<String>> {
    header_key(model.trained(classifier)?.headers.clone())
}

fn offered_headers(member: &Member, sources: &[Source<'_>]) -> Option<Vec<String>> {
    header_key(member.headers(&sources[member.source]))
}
