//! Memory caps, stated limits and Ctrl-C.

use crate::{Scratch, command};
use mlr_bench::Family;
use std::process::{Command, Output, Stdio};

fn with_limit(scratch: &Scratch, limit: &str, arguments: &str) -> Output {
    let script = format!("ulimit {limit}; exec \"$0\" {arguments} --threads 2");
    Command::new("bash")
        .current_dir(scratch.0.path())
        .args(["-c", &script, env!("CARGO_BIN_EXE_mlr-combine")])
        .output()
        .unwrap()
}

#[test]
fn a_file_larger_than_the_heap_fits_and_predicts() {
    let scratch = Scratch::new();
    scratch.generate(&Family::Strong.generate(400_000, 10, 8, 0).unwrap());
    for arguments in [
        "fit p.npy --labels y.txt --loss quadratic -o m.json",
        "fit p.npy --labels y.txt -o m.json",
        "predict m.json p.npy -o out.npy",
        "fit p.npy --labels y.txt --values logits --missing drop --loss quadratic -o m.json",
        "predict m.json p.npy -o out.npy",
    ] {
        let output = with_limit(&scratch, "-d 64000", arguments);
        assert!(
            output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("warning"),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}

#[test]
fn a_problem_too_large_for_memory_is_refused_with_the_estimate() {
    let scratch = Scratch::new();
    scratch.generate(&Family::Strong.generate(20, 10_000, 2, 0).unwrap());
    let output = with_limit(&scratch, "-d 500000", "fit p.npy --labels y.txt --method two-step");
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("about 4.16 GB")
    );
}

#[test]
fn the_estimate_counts_the_conic_program() {
    let scratch = Scratch::new();
    scratch.generate(&Family::Strong.generate(50_000, 20, 10, 0).unwrap());
    let run = |command| with_limit(&scratch, "-d 500000", &format!("{command} p.npy --labels y.txt"));
    let refusal = run("fit --solver clarabel-direct");
    assert!(String::from_utf8_lossy(&refusal.stderr).contains("about 1.04 GB"), "{refusal:?}");
    let check = run("crosscheck --all-backends");
    assert!(check.status.success(), "{check:?}");
    assert!(String::from_utf8_lossy(&check.stdout).contains("Skipped: the clarabel-direct solver"));
}

#[test]
fn the_estimate_counts_the_folds_of_validation() {
    let scratch = Scratch::new();
    scratch.generate(&Family::Strong.generate(400_000, 10, 8, 0).unwrap());
    let output = with_limit(&scratch, "-d 64000", "fit p.npy --labels y.txt --shrinkage cv");
    assert!(String::from_utf8_lossy(&output.stderr).contains("this fit needs about 0.09 GB"), "{output:?}");
}

#[test]
fn ten_thousand_classifiers_on_few_rows_need_no_gram_matrix() {
    let scratch = Scratch::new();
    scratch.generate(&Family::Weak.generate(100, 10_000, 3, 0).unwrap());
    for method in ["mlr", "pool", "greedy", "best-single"] {
        let arguments = format!("fit p.npy --labels y.txt --loss quadratic --method {method}");
        let output = with_limit(&scratch, "-d 200000", &arguments);
        assert!(output.status.success() && output.stderr.is_empty(), "{method}: {output:?}");
    }
}

/// Sends Ctrl-C once the command has begun to catch it, and returns the exit code.
fn interrupt(scratch: &Scratch, arguments: &str) -> Option<i32> {
    let mut child =
        command(scratch.0.path(), arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    // The second bit of this mask says that the process has begun to catch SIGINT.
    let is_caught = |status: String| {
        status.lines().any(|line| line.starts_with("SigCgt:") && line.ends_with(['2', '3', '6', '7']))
    };
    while !is_caught(std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap()) {
        assert!(child.try_wait().unwrap().is_none(), "{arguments}");
    }
    Command::new("bash").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    child.wait().unwrap().code()
}

#[test]
fn an_interrupt_keeps_an_existing_model_and_writes_a_new_one() {
    let scratch = Scratch::new();
    scratch.generate(&Family::Dense.generate(20_000, 10, 20, 0).unwrap());
    scratch.write("old.json", "earlier");
    for name in ["old.json", "new.json"] {
        let fit = format!("fit p.npy --labels y.txt --solver gp-euclidean --tolerance 0 -o {name}");
        assert_eq!(interrupt(&scratch, &fit), Some(130));
    }
    assert_eq!(scratch.read("old.json"), b"earlier");
    for name in ["old.interrupted-1.json", "new.json"] {
        assert_eq!(scratch.json(&format!("inspect {name}"))["status"], "stopped");
    }
}

#[test]
fn an_interrupt_ends_every_long_job_with_its_result_so_far() {
    let scratch = Scratch::new();
    // Left alone, each of these takes many times as long as it takes to send the signal.
    scratch.generate(&Family::Dense.generate(150_000, 8, 30, 0).unwrap());
    let methods = ["mlr", "auto", "log-pool", "logistic", "mlp"].map(|method| format!("--method {method}"));
    let options = [
        "--shrinkage cv",
        "--early-stopping",
        "--max-classifiers 2",
        "--calibrate",
        "--metric f1",
        "--solver clarabel",
    ];
    for (at, flags) in methods.iter().map(String::as_str).chain(options).enumerate() {
        assert_eq!(
            interrupt(&scratch, &format!("fit p.npy --labels y.txt {flags} -o {at}.json")),
            Some(130),
            "{flags}"
        );
        assert_eq!(scratch.json(&format!("inspect {at}.json"))["classifiers"].as_array().unwrap().len(), 8);
    }
    assert_eq!(interrupt(&scratch, "compare p.npy --labels y.txt --held-out best.npy"), Some(130));
    assert!(scratch.read("best.npy").len() > 150_000 * 30 * 8);
    assert_eq!(interrupt(&scratch, "crosscheck p.npy --labels y.txt"), Some(130));
}

/// Writes an array of zeros that takes no room on the disk.
fn sparse_array(scratch: &Scratch, name: &str, dtype: &str, shape: &[u64]) {
    let lengths: String = shape.iter().map(|length| format!("{length},")).collect();
    let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({lengths})}}");
    scratch.write(name, [&b"\x93NUMPY\x01\x00\x76\x00"[..], format!("{header:117}\n").as_bytes()].concat());
    let size: u64 = dtype[2..].parse().unwrap();
    lengthen(scratch, name, 128 + size * shape.iter().product::<u64>());
}

fn lengthen(scratch: &Scratch, name: &str, bytes: u64) {
    std::fs::File::options().write(true).open(scratch.0.path().join(name)).unwrap().set_len(bytes).unwrap();
}

#[test]
fn each_stated_limit_is_cited_under_a_cap() {
    let scratch = Scratch::new();
    scratch.write("two.txt", "0\n1\n");
    scratch.write("heavy.txt", "1\n1\n1\n1e101\n");
    sparse_array(&scratch, "rows.npy", "<f4", &[1, 4_000_000_001, 2]);
    sparse_array(&scratch, "rows-y.npy", "|u1", &[4_000_000_001]);
    sparse_array(&scratch, "many.npy", "<f4", &[1, 500_000_000, 2]);
    sparse_array(&scratch, "many-y.npy", "|u1", &[500_000_000]);
    sparse_array(&scratch, "classifiers.npy", "<f4", &[1_048_577, 2, 2]);
    sparse_array(&scratch, "classes.npy", "<f4", &[1, 2, 23_171]);
    scratch.write("text.csv", "a,b\n0.5,0.5\n");
    lengthen(&scratch, "text.csv", (16 << 30) + 1);
    scratch.write("wide.csv", "0,".repeat(1_048_576) + "1\n");
    scratch.write("cells.csv", ("0,".repeat(65_535) + "1\n").repeat(64) + &"1\n".repeat(32_768));
    lengthen(&scratch, "cells.csv", (2 << 30) + 1);
    scratch.write("long.csv", "0,1,1,0,0,1,1,0\n".repeat(5_000_000));
    scratch.write("returns.csv", "0,1,1,0,0,1,1,0\r".repeat(5_000_000));
    scratch.write("line.csv", "0,".repeat(10_000_000));
    let rows = "0.5,0.5\n".repeat(100);
    scratch.write("row.csv", rows.clone() + &"0,".repeat(40_000_000));
    scratch.write("quote.csv", rows + "\"" + &"0.5,0.5\n".repeat(100));
    lengthen(&scratch, "quote.csv", 400_000_000);
    scratch.write("header.npy", [&b"\x93NUMPY\x01\x00\x11\x27"[..], &[b' '; 10_001]].concat());
    scratch.write("model.json", "{");
    lengthen(&scratch, "model.json", (1 << 30) + 1);
    scratch.generate(&Family::Weak.generate(1_001, 2, 2, 0).unwrap());
    for (arguments, cited) in [
        ("fit rows.npy --labels rows-y.npy", "limit of 4000000000"),
        ("fit many.npy --labels many-y.npy", "GB of memory"),
        ("fit classifiers.npy --labels two.txt", "limit of 1048576"),
        ("fit wide.csv --labels two.txt", "1048576"),
        ("fit cells.csv --labels two.txt", "2147483648 cells"),
        ("fit long.csv --labels two.txt", "GB of memory"),
        ("fit returns.csv --labels two.txt", "GB of memory"),
        ("fit line.csv --labels two.txt", "such long rows"),
        ("fit row.csv --labels two.txt", "such long rows"),
        ("fit quote.csv --labels two.txt", "such long rows"),
        ("fit classes.npy --labels two.txt", "limit of 536870912"),
        ("fit text.csv --labels two.txt", "16 GiB"),
        ("fit header.npy --labels two.txt", "oversized"),
        ("compare p.npy --labels y.txt --folds 1001", "limit of 1000"),
        ("fit a.csv --labels y.csv --weights heavy.txt", "1e100"),
        ("inspect model.json", "limit of 1073741824"),
    ] {
        let output = with_limit(&scratch, "-d 500000", arguments);
        assert!(
            output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains(cited),
            "{arguments}: {output:?}"
        );
    }
}

#[test]
fn with_23_000_classes_every_method_fits_or_is_refused() {
    let scratch = Scratch::new();
    scratch.generate(&Family::Weak.generate(2, 1, 23_000, 0).unwrap());
    for method in mlr::stack::Method::NAMES {
        let output = with_limit(
            &scratch,
            "-d 500000",
            &format!("fit p.npy --labels y.txt --labels-from 0 --method {method}"),
        );
        let is_small = ["greedy", "mean", "best-single", "prior"].contains(method);
        let is_refused = output.status.code() == Some(1)
            && String::from_utf8_lossy(&output.stderr).contains("GB of memory");
        assert!(if is_small { output.status.success() } else { is_refused }, "{method}: {output:?}");
    }
}
