//! The few column names that carry a meaning.

/// Whether a column is a data frame's own index, which the user never named.
pub fn is_index_name(name: &str) -> bool {
    ["", "unnamed: 0", "__index_level_0__", "index", "...1"].contains(&name.trim().to_lowercase().as_str())
}

/// Whether a name only numbers a matrix's column, as pandas does, or R with V1, V2 and so on.
pub fn is_default_name(name: &str) -> bool {
    name.trim_start_matches('V').parse::<usize>().is_ok()
}

/// Whether a column's name says that it tells rows apart.
pub fn is_id_name(name: &str) -> bool {
    let name = name.trim();
    let last = words(name).pop().unwrap_or_default();
    let is_camel_case = name.len() > 2 && ["Id", "ID", "Index"].iter().any(|ending| name.ends_with(ending));
    is_index_name(name)
        || is_camel_case
        || ["id", "ids", "idx", "index", "row", "rowid", "key"].contains(&last.as_str())
}

/// Whether a column of whole numbers with this name is about the row, and not a prediction.
pub fn is_bookkeeping_name(name: &str) -> bool {
    const WORDS: &[&str] = &[
        "actual",
        "class",
        "correct",
        "fold",
        "folds",
        "group",
        "groups",
        "kfold",
        "label",
        "labels",
        "pred",
        "predict",
        "predicted",
        "prediction",
        "split",
        "target",
        "targets",
        "test",
        "train",
        "true",
        "truth",
        "weight",
        "weights",
        "y",
    ];
    let words = words(name);
    let is_known = |word: &String| WORDS.contains(&word.as_str());
    is_id_name(name)
        || (words.last().is_some_and(is_known)
            && words.iter().all(|word| is_known(word) || word == "sample" || word == "cv"))
}

/// Whether a column with this name holds the rows' weights, whatever its values.
pub fn is_weight_name(name: &str) -> bool {
    words(name).last().is_some_and(|word| ["weight", "weights", "wt", "wgt"].contains(&word.as_str()))
}

/// Whether a column with this name may sum up the probabilities beside it.
pub fn is_summary_name(name: &str) -> bool {
    words(name).iter().any(|word| ["confidence", "max", "weight", "entropy"].contains(&word.as_str()))
}

/// Whether a word in a classifier's name says which rows it predicted or what the file holds.
pub fn is_stage_word(word: &str) -> bool {
    const ROWS: &str =
        "oof cv train training val valid validation dev holdout test testing new sub submission";
    const CONTENTS: &str = "pred preds prediction predictions prob probs proba probas probabilities";
    ROWS.split(' ').chain(CONTENTS.split(' ')).any(|known| known == word)
}

/// Whether a name ends in a class number that is announced as one, as in `p1` or `forest_prob_0`.
pub fn names_a_probability(name: &str) -> bool {
    const WORDS: &[&str] = &["p", "pr", "prob", "proba", "probs", "probability", "class"];
    words(name).iter().rev().nth(1).is_some_and(|word| WORDS.contains(&word.as_str()))
}

/// The places where a name may be cut into two parts: beside punctuation, or before a number.
pub fn boundaries(name: &str) -> impl DoubleEndedIterator<Item = usize> + '_ {
    let is_boundary = |&(at, after): &(usize, char)| {
        name[..at].chars().next_back().is_some_and(|before| {
            !before.is_alphanumeric()
                || !after.is_alphanumeric()
                || (before.is_alphabetic() && after.is_numeric())
        })
    };
    name.char_indices().filter(is_boundary).map(|(at, _)| at)
}

/// A name's words and numbers, in lower case.
pub fn words(name: &str) -> Vec<String> {
    let cuts: Vec<usize> = [0].into_iter().chain(boundaries(name)).chain([name.len()]).collect();
    let parts = cuts.array_windows().map(|&[start, end]| &name[start..end]);
    parts.filter(|part| part.starts_with(char::is_alphanumeric)).map(str::to_lowercase).collect()
}
