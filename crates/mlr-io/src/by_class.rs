//! Numbers that a user gives by the names of the classes: a balance, or a matrix of costs.

use crate::error::{list, quote};
use crate::format::read_table;
use crate::labels::ClassFinder;
use crate::{Place, Result, split_list};
use mlr_core::{Conventions, Layout};
use std::path::Path;

/// Finds a model's classes by their labels, or else by their columns' names.
pub struct ModelClasses {
    /// Each class's label.
    pub labels: Vec<String>,
    finders: [ClassFinder; 2],
}

impl ModelClasses {
    /// Takes a model's, or a training input's.
    pub fn new(layout: &Layout, conventions: &Conventions) -> Self {
        let labels = conventions.labels_of(layout).values;
        let names: Vec<String> = layout.classes().iter().map(Into::into).collect();
        Self { finders: [ClassFinder::new(&labels), ClassFinder::new(&names)], labels }
    }

    /// The labels in scikit-learn's order.
    pub fn sorted_labels(&self) -> Vec<String> {
        mlr_core::sorted_order(&self.labels).into_iter().map(|class| self.labels[class].clone()).collect()
    }

    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        self.finders.iter().find_map(|finder| finder.find(name))
    }

    /// The class of each name, if no class is named twice. Labels and columns' names cannot be mixed.
    fn distinct(&self, names: &[String]) -> Result<Vec<usize>, String> {
        let by =
            |finder: &ClassFinder| names.iter().map(|name| finder.find(name)).collect::<Option<Vec<_>>>();
        let found = self.finders.iter().find_map(by);
        let found = found
            .ok_or_else(|| format!("it names {}, but the classes are {}", list(names), list(&self.labels)))?;
        let mut is_named = vec![false; self.labels.len()];
        match found.iter().find(|&&class| std::mem::replace(&mut is_named[class], true)) {
            Some(&class) => Err(format!("the class {} is named twice", quote(&self.labels[class]))),
            None => Ok(found),
        }
    }

    /// The same, where every class must be named.
    pub(crate) fn each_once(&self, names: &[String]) -> Result<Vec<usize>, String> {
        let found = self.distinct(names)?;
        match (0..self.labels.len()).find(|class| !found.contains(class)) {
            Some(class) => Err(format!("the class {} is missing", quote(&self.labels[class]))),
            None => Ok(found),
        }
    }

    /// Each class's share. One class may be left out, and gets what the others leave of one.
    pub fn balance(&self, given: &[(String, f64)]) -> Result<Vec<f64>> {
        let (names, shares): (Vec<String>, Vec<f64>) = given.iter().cloned().unzip();
        let rest = 1.0 - shares.iter().sum::<f64>();
        let lacks_one = names.len() + 1 == self.labels.len() && rest >= 0.0;
        let classes = if lacks_one { self.distinct(&names) } else { self.each_once(&names) };
        let mut balance = vec![rest; self.labels.len()];
        for (class, share) in
            classes.map_err(|problem| Place::file("the prior").invalid(problem))?.into_iter().zip(shares)
        {
            balance[class] = share;
        }
        Ok(balance)
    }

    /// The row-major matrix in our order of classes.
    pub fn costs(&self, table: &CostTable) -> Result<Vec<f64>> {
        let classes = self.labels.len();
        let invalid = |problem| Place::file(&table.place).invalid(problem);
        let truths = self.each_once(&table.truths).map_err(invalid)?;
        let calls = self.each_once(&table.calls).map_err(invalid)?;
        mlr_core::Error::check_length("costs", classes * classes, table.costs.len())?;
        let mut costs = vec![0.0; classes * classes];
        for (truth, row) in truths.into_iter().zip(table.costs.chunks(classes)) {
            calls.iter().zip(row).for_each(|(call, &cost)| costs[truth * classes + call] = cost);
        }
        Ok(costs)
    }
}

/// Parses `a=0.99,b=0.01`.
pub fn parse_balance(text: &str) -> Result<Vec<(String, f64)>> {
    let parse = |pair: String| {
        let parsed = pair
            .rsplit_once('=')
            .and_then(|(name, share)| Some((name.to_owned(), share.trim().parse().ok()?)));
        parsed.ok_or_else(|| Place::file("the prior").invalid(format!("{} is not CLASS=SHARE", quote(&pair))))
    };
    split_list(text).into_iter().map(parse).collect()
}

/// The cost of each call, for each true class.
#[derive(Clone, Debug)]
pub struct CostTable {
    /// What messages call it.
    pub place: String,
    /// The true class of each row.
    pub truths: Vec<String>,
    /// The class that each column calls.
    pub calls: Vec<String>,
    /// Row by row.
    pub costs: Vec<f64>,
}

impl CostTable {
    /// Reads a table whose header names the calls, and whose first column names the true classes.
    pub fn read(path: &Path) -> Result<Self> {
        let table = read_table(path)?;
        if table.columns.len() != table.rows() + 1 {
            let problem = "it must have a header of the predicted classes, and then a row for each true class that begins with its name";
            return Err(table.place(None, None).invalid(problem));
        }
        let calls = 1..table.columns.len();
        let cells = (0..table.rows()).flat_map(|row| calls.clone().map(move |column| (row, column)));
        let cost = |(row, column): (usize, usize)| {
            let problem = || format!("{} is not a cost", quote(&table.text(column, row)));
            Some(table.numbers(column)[row])
                .filter(|cost| cost.is_finite())
                .ok_or_else(|| table.place(Some(row), Some(column)).invalid(problem()))
        };
        Ok(Self {
            costs: cells.map(cost).collect::<Result<_>>()?,
            truths: (0..table.rows()).map(|row| table.text(0, row).into_owned()).collect(),
            calls: calls.map(|column| table.name(column).unwrap_or_default().into()).collect(),
            place: table.file,
        })
    }
}
