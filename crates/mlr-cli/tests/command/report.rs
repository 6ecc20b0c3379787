//! The HTML page.

use crate::Scratch;
use std::process::Command;

const MARKUP: &str = "<img src=x onerror=document.write(1)>";

fn page_with_markup_in_its_names() -> Scratch {
    let scratch = Scratch::new();
    scratch.generate(&mlr_bench::Family::Confused.generate(300, 2, 3, 0).unwrap());
    let mut compare = crate::command(
        scratch.0.path(),
        "compare p.npy --labels y.txt --classes <b>,&amp;,</svg> --methods mlr,mean --report r.html --names",
    );
    assert!(compare.arg(format!("{MARKUP},<script>")).output().unwrap().status.success());
    scratch
}

#[test]
fn the_page_is_self_contained_and_names_stay_text() {
    let scratch = page_with_markup_in_its_names();
    let page = String::from_utf8(scratch.read("r.html")).unwrap();
    assert!(page.contains("<body><p class=\"advice\">Use ") && page.contains("&lt;script&gt;"));
    assert!(["<img", "<script", "<b>", "href=", "url("].iter().all(|markup| !page.contains(markup)));
    scratch.succeed("fit p.npy --labels y.txt --method auto -o m.json");
    scratch.succeed("inspect m.json --report m.html");
    assert!(String::from_utf8(scratch.read("m.html")).unwrap().contains("What each classifier is worth"));
}

#[cfg(unix)]
#[test]
#[ignore = "needs chromium on the PATH"]
fn a_browser_builds_every_section_and_no_element_from_a_name() {
    use std::os::unix::fs::MetadataExt;
    let scratch = page_with_markup_in_its_names();
    let mut browser = Command::new("chromium");
    browser.args("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync".split(' '));
    // Chromium will not start as root with its sandbox on.
    browser.args((scratch.0.path().metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
    let folder = scratch.0.path().display();
    let output = browser
        .args([
            format!("--user-data-dir={folder}/profile"),
            "--dump-dom".into(),
            format!("file://{folder}/r.html"),
        ])
        .output()
        .unwrap();
    let dom = String::from_utf8(output.stdout).unwrap();
    for section in [
        "Held-out scores",
        "Reliability",
        "Weights",
        "Cost of dropping a classifier",
        "Mixing matrices",
        "Convergence",
    ] {
        assert!(dom.contains(&format!("<h2>{section}</h2>")), "{section}");
    }
    assert!(
        dom.matches("<svg").count() == 8
            && dom.contains("&lt;img src=x")
            && !dom.contains("<img")
            && !dom.contains("<script")
    );
}
