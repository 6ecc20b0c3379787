//! Text as pandas, NumPy, R, H2O and spreadsheets write it.

use crate::{A, NAMED_LABELS, assert_clean, plain, read, read_with, table};
use mlr_core::ValueKind;
use mlr_io::{Missing, ReadOptions};

#[test]
fn dialects_do_not_matter() {
    let clean = plain('a');
    let utf16: Vec<u8> =
        format!("\u{feff}{}", clean.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace(',', " , "),
        clean.replace(',', "   "),
        clean.replace('\n', ",\n"),
        clean.replace('\n', "\n\n,,,\n"),
        clean.replace("0.25", "25%").replace("0.5", "5e-1"),
        format!("\u{feff}sep=;\n{}", clean.replace(',', ";").replace('.', ",")),
        format!("\"{}\"", clean.trim().replace(',', "\",\"").replace('\n', "\"\n\"").replace('.', ",")),
        format!("Results of 2 runs,,,\nforest, out of fold\n\n{clean}"),
    ];
    for text in variants.iter().map(String::as_bytes).chain([&utf16[..]]) {
        assert_clean(read(&[("a.csv", &text), ("y", &NAMED_LABELS)], "y"), 1, &String::from_utf8_lossy(text));
    }
}

#[test]
fn class_columns_are_found_among_others() {
    for (header, line, labels) in [
        ("ant,bee,cow,fold,truth\n", "{a0},{a1},{a2},1,{name}", "truth"),
        (",0,1,2,y\n", "#,{a0},{a1},{a2},{y}", "y"),
        ("predict,p0,p1,p2,y\n", "1,{a0},{a1},{a2},{y}", "y"),
        ("predict,pant,pbee,pcow,y\n", "ant,{a0},{a1},{a2},{y}", "y"),
        (
            "\"\",.pred_class,.pred_ant,.pred_bee,.pred_cow,.row,id,y\n",
            "#,ant,{a0},{a1},{a2},1#,Fold1,{name}",
            "y",
        ),
        ("P(ant),P(bee),P(cow),confidence,y\n", "{a0},{a1},{a2},0.9,{name}", "y"),
        ("ant_prob,bee_prob,cow_prob,y\n", "{a0},{a1},{a2},{name}", "y"),
        ("age,prob_ant,prob_bee,prob_cow,churned,y\n", "3#.5,{a0},{a1},{a2},1,{name}", "y"),
        ("time,ant,bee,cow,y\n", "10#.5,{a0},{a1},{a2},{name}", "y"),
        ("id,label,target,y\n", "{a0},{a1},{a2},{y}", "y"),
        ("\"V1\" \"V2\" \"V3\" \"y\"\n", "\"#\" {a0} {a1} {a2} {y}", "y"),
        ("# ant bee cow y\n", "{a0} {a1} {a2} {y}.000e+00", "y"),
    ] {
        assert_clean(read(&[("a.csv", &table(header, line))], labels), 1, header);
    }
}

#[test]
fn wide_tables_are_split_into_classifiers() {
    let by_classifier = "{a0},{a1},{a2},{b0},{b1},{b2},";
    let by_class = "{a0},{b0},{a1},{b1},{a2},{b2},";
    for (header, line, label, names) in [
        (
            "rf_ant,rf_bee,rf_cow,rf_big_ant,rf_big_bee,rf_big_cow,y\n",
            by_classifier,
            "{name}",
            ["rf", "rf_big"],
        ),
        ("ant.rf,ant.nn,bee.rf,bee.nn,cow.rf,cow.nn,y\n", by_class, "{name}", ["rf", "nn"]),
        (
            ".p_ant_rf,.p_bee_rf,.p_cow_rf,.p_ant_nn,.p_bee_nn,.p_cow_nn,y\n",
            by_classifier,
            "{name}",
            ["rf", "nn"],
        ),
        ("m1_0,m2_0,m1_1,m2_1,m1_2,m2_2,y\n", by_class, "{y}", ["m1", "m2"]),
        ("0,1,2,3,4,5,y\n", by_classifier, "{y}", ["0", "1"]),
    ] {
        assert_eq!(
            assert_clean(read(&[("oof.csv", &table(header, &format!("{line}{label}")))], "y"), 2, header)
                .classifiers,
            names
        );
    }
}

#[test]
fn classes_are_matched_by_name_rows_by_id_and_twins_by_folder() {
    let backwards =
        |text: String| text.lines().take(1).chain(text.lines().rev().take(4)).collect::<Vec<_>>().join("\n");
    let b = backwards(table("COW,ID,ant,bee\n", "{b2},r#,{b0},{b1}"));
    let labels = backwards(NAMED_LABELS.into());
    let weights = "id;weight\nr1;1,5\nr0;2\nr2;0\nr3;1";
    let found = assert_clean(
        read(&[("rf/oof.csv", &plain('a')), ("nn/oof.csv", &b), ("y", &labels), ("weights", &weights)], "y"),
        2,
        "",
    );
    assert_eq!(
        (found.classifiers, found.weights),
        (vec!["rf".into(), "nn".into()], Some(vec![2.0, 1.5, 0.0, 1.0]))
    );
}

#[test]
fn an_id_column_is_found_under_any_name() {
    for (name, id) in [("sample", "s#"), ("image", "10#"), ("rowIndex", "1#"), ("", "#")] {
        let file = |header: &str, cells: &str| table(&format!("{name},{header}\n"), &format!("{id},{cells}"));
        let b = file("ant,bee,cow", "{b0},{b1},{b2}");
        let b = [0, 3, 1, 4, 2].map(|at| b.lines().nth(at).unwrap()).join("\n");
        assert_clean(
            read(
                &[("a", &file("ant,bee,cow", "{a0},{a1},{a2}")), ("b", &b), ("y", &file("label", "{name}"))],
                "y",
            ),
            2,
            name,
        );
    }
}

#[test]
fn labels_come_in_many_forms() {
    let soft = "cow,ant,bee\n0,1,0\n0,0,1\n1,0,0\n0,1,0";
    for labels in [
        "ant\nbee\ncow\nant",
        "Animals\n\nkind\n Ant\nBEE\ncow\nant",
        "0\n1\n2\n0",
        "1\n2\n3\n1",
        "0\n0.0\n1.0\n2.0\n0.0",
        "\"\",\"x\"\n1,1\n2,2\n3,3\n4,1",
        soft,
    ] {
        assert_clean(read(&[("a.csv", &plain('a')), ("y", &labels)], "y"), 1, labels);
    }
    let options = ReadOptions { classes: Some(mlr_io::split_list("ant,bee,cow")), ..ReadOptions::default() };
    assert_clean(
        read_with(&[("a.csv", &table("", "{a0},{a1},{a2}")), ("y", &NAMED_LABELS)], "y", &options),
        1,
        "--classes",
    );
}

#[test]
fn a_lone_column_belongs_to_the_class_that_is_shown() {
    // The probability that the first row's label gets.
    let first = |header: &str, labels: &str, positive: Option<&str>| {
        let options = ReadOptions { positive: positive.map(Into::into), ..ReadOptions::default() };
        let found =
            read_with(&[("a.csv", &format!("{header}\n0.75\n0.5\n")), ("y", &labels)], "y", &options)?;
        Ok::<_, String>(found.probabilities[0] * found.targets[0] + found.probabilities[1] * found.targets[1])
    };
    for (header, labels, positive, expected) in [
        ("score", "1\n0", None, 0.75),
        ("0", "1\n0", None, 0.75),
        ("model_0", "1\n0", None, 0.75),
        ("prob_0", "1\n0", None, 0.25),
        ("prob_0.0", "1\n0", None, 0.25),
        ("p_false", "1\n0", None, 0.25),
        ("", "False\nTrue", None, 0.25),
        ("p_spam", "ham\nspam", None, 0.25),
        ("p_not_spam", "not spam\nspam", None, 0.75),
        ("score", "ham\nspam", Some("ham"), 0.75),
    ] {
        assert_eq!(first(header, labels, positive), Ok(expected), "{header}");
    }
    for (header, labels) in
        [("score", "ham\nspam"), ("not_spam", "ham\nspam"), ("score", "1\n2"), (".pred_0", "1\n0")]
    {
        assert!(first(header, labels, None).unwrap_err().contains("--positive"));
    }
    let wide =
        read(&[("oof.csv", &"model_0,model_1,y\n0.75,0.875,1\n0.25,0.125,0\n0.5,0.75,1")], "y").unwrap();
    assert_eq!((wide.classifiers.len(), wide.probabilities[1], wide.probabilities[7]), (2, 0.75, 0.875));
}

#[test]
fn logits_scores_and_votes_are_converted() {
    let options = |values| ReadOptions { values: Some(values), ..ReadOptions::default() };
    for (values, change) in [
        (ValueKind::Logits, (|p| p.ln() + 3.0) as fn(f64) -> f64),
        (ValueKind::Scores, |p| 1.13 * p),
        (ValueKind::Votes, |p| 8.0 * p),
    ] {
        let rows = A.map(|row| row.map(|p| change(p).to_string()).join(",")).join("\n");
        assert_clean(
            read_with(
                &[("a.csv", &format!("ant,bee,cow\n{rows}")), ("y", &NAMED_LABELS)],
                "y",
                &options(values),
            ),
            1,
            &rows,
        );
    }
    let calls = read_with(
        &[("calls.csv", &"ann,bob,truth\nant,bee,ant\nbee,bee,bee")],
        "truth",
        &options(ValueKind::Votes),
    )
    .unwrap();
    assert_eq!(
        (calls.classes, calls.probabilities),
        (vec!["ant".into(), "bee".into()], vec![1., 0., 0., 1., 0., 1., 0., 1.])
    );
}

#[test]
fn missing_predictions_are_dropped_or_filled_on_request() {
    let empty = plain('b').replace("r1,0.25,0.5", "r1,NA,");
    let absent = plain('b').replace("r1,0.25,0.5,0.25\n", "");
    for b in [empty, absent] {
        let run = |missing| {
            read_with(
                &[("a.csv", &plain('a')), ("b.csv", &b), ("y", &NAMED_LABELS)],
                "y",
                &ReadOptions { missing, ..ReadOptions::default() },
            )
        };
        assert!(run(Missing::Error).unwrap_err().contains("--missing"));
        assert_eq!(run(Missing::Drop).unwrap().targets, [1., 0., 0., 0., 0., 1., 1., 0., 0.]);
        assert!(
            run(Missing::Mean).unwrap().probabilities[15..18]
                .iter()
                .zip([0.5, 0.25, 0.25])
                .all(|(a, b)| (a - b).abs() < 1e-15)
        );
    }
}

#[test]
fn a_long_file_keeps_its_rows_and_its_line_numbers() {
    let rows: String = (0..120_000)
        .map(|row| format!("\"row\n{row}\",0.{0},0.{1},{2}\n", 1 + row % 9, 9 - row % 9, row % 2))
        .collect();
    let found = read(&[("a.csv", &format!("id,p0,p1,y\n{rows}"))], "y").unwrap();
    assert!(
        found
            .probabilities
            .chunks(2)
            .zip(0..120_000)
            .all(|(p, row)| (p[0] - f64::from(1 + row % 9) / 10.0).abs() < 1e-15)
    );
    assert!(
        read(&[("a.csv", &format!("id,p0,p1,y\n{rows}\nlast,0.5,oops,1"))], "y")
            .unwrap_err()
            .contains("line 240003, column \"p1\"")
    );
}
