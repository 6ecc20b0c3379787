//! Bad or ambiguous input is refused, with its place and its remedy.

use crate::{NAMED_LABELS, plain, read, table};

#[track_caller]
fn assert_refused(b: &str, labels: &str, parts: &[&str]) {
    let error = read(&[("a.csv", &plain('a')), ("b.csv", &b), ("y", &labels)], "y").unwrap_err();
    assert!(parts.iter().all(|part| error.contains(part)), "{error}");
}

#[test]
fn bad_predictions_are_located() {
    let b = plain('b');
    for (changed, parts) in [
        (b.replace("r1,0.25", "r1,"), &["b.csv, line 3, column \"ant\"", "--missing"][..]),
        (b.replace("r1,0.25,0.5", "r1,-0.25,1"), &["line 3, column \"ant\"", "-0.25", "logits"]),
        (b.replace("r1,0.25", "r1,0.5"), &["line 3", "1.25"]),
        (b.replace("r1,0.25", "r1,\u{1b}[2J"), &["line 3", "\\u{1b}[2J", "not a number"]),
        (b.replace("r1,0.25,", "r1,"), &["line 3", "3 of 4 cells"]),
        (format!("```csv\n{b}```\n"), &["line 7", "\"```\" is not part of the table"]),
        (b.replace("r1", "r0"), &["\"r0\"", "repeated"]),
        (b.replace("r1", "r9"), &["no row has the id"]),
        (b.replace("cow", "yak"), &["b.csv", "\"cow\""]),
        (String::new(), &["b.csv", "empty"]),
        ("id,ant,bee,cow\n".into(), &["b.csv", "no rows"]),
        (table("", "{b0},{b1},{b2}") + "0.5,0.25,0.25", &["5 rows", "has 4"]),
    ] {
        assert_refused(&changed, NAMED_LABELS, parts);
    }
}

#[test]
fn bad_labels_are_located() {
    assert_refused(&plain('b'), &NAMED_LABELS.replace("bee", "yak"), &["line 3", "\"yak\""]);
    assert_refused(&plain('b'), &NAMED_LABELS.replace("r1,bee\n", ""), &["\"r1\" has no label"]);
    assert_refused(&plain('b'), "0\n1\n3\n0", &["\"3\""]);
    assert_refused(&plain('b'), "ant\nbee\ncow\nant\nbee", &["5 rows"]);
    let with_labels = |label: &str| table("ant,bee,cow,y\n", &format!("{{a0}},{{a1}},{{a2}},{label}"));
    assert!(
        read(&[("a.csv", &with_labels("{name}")), ("b.csv", &with_labels("ant"))], "y")
            .unwrap_err()
            .contains("another order")
    );
}

#[test]
fn two_plausible_readings_name_the_flag() {
    assert_refused(&plain('b'), "1\n2\n2\n1", &["--labels-from"]);
    assert_refused(&table("id,cow,bee,ant\n", "r#,{b2},{b1},{b0}"), "0\n1\n2\n0", &["--classes"]);
    assert_refused(
        &plain('b').replace("r0", "r_").replace("r1", "r0").replace("r_", "r1"),
        "ant\nbee\ncow\nant",
        &["--id"],
    );
    assert!(
        read(&[("a.csv", &table("", "{a0},{a1},{a2}")), ("y", &NAMED_LABELS)], "y")
            .unwrap_err()
            .contains("--classes")
    );
    assert!(read(&[("a.csv", &"0,1\n1,0\n0,1"), ("y", &"0\n1")], "y").unwrap_err().contains("--header"));
}

#[test]
fn an_index_or_an_order_that_cannot_be_followed_is_refused() {
    let shuffled = ",id,ant,bee,cow\n1,b,0.5,0.25,0.25\n0,a,0.25,0.5,0.25";
    assert!(read(&[("a.csv", &shuffled), ("y", &",label\n0,ant\n1,bee")], "y").is_err());
    assert!(read(&[("a.csv", &"1,0\n0.75,0.25"), ("y", &"0")], "y").unwrap_err().contains("--header"));
    let files: [(&str, &dyn AsRef<[u8]>); 3] =
        [("a", &"spam,ham\n0.75,0.25"), ("b", &"p0,p1\n0.25,0.75"), ("y", &"spam")];
    assert!(read(&files, "y").unwrap_err().contains("--classes"));
}
