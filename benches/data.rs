//! Validation, prediction and file reading, in bytes of input a second.

use criterion::{Criterion, Throughput};
use mlr::{Loss, Predictions};
use mlr_bench::Family;
use mlr_io::{ReadOptions, Training, TrainingFiles};
use std::fmt::Write;

fn in_memory(criterion: &mut Criterion) {
    for (samples, classifiers, classes) in [(100, 5, 3), (1_000_000, 5, 3), (20_000, 10, 100)] {
        let arrays = Family::Confused.generate(samples, classifiers, classes, 0).unwrap();
        let data = arrays.dataset().unwrap();
        let (model, mut output) =
            (mlr::fit(&data, Loss::CrossEntropy).unwrap(), vec![0.0; samples * classes]);
        let mut group = criterion.benchmark_group(format!("{samples}x{classifiers}x{classes}"));
        group.throughput(Throughput::BytesDecimal(4 * arrays.probabilities.len() as u64));
        group.bench_function("validate", |bencher| {
            bencher.iter(|| Predictions::from_stack(&arrays.layout, &arrays.probabilities).unwrap())
        });
        group.bench_function("predict", |bencher| {
            bencher.iter(|| model.predict_into(data.predictions(), &mut output).unwrap())
        });
    }
}

/// Four CSV files with ids and labels, read, aligned and validated.
fn from_text(criterion: &mut Criterion) {
    let (arrays, folder) =
        (Family::Strong.generate(100_000, 4, 10, 0).unwrap(), tempfile::tempdir().unwrap());
    for digits in [6, 17] {
        let (mut files, mut bytes) =
            (TrainingFiles { labels: "label".into(), ..TrainingFiles::default() }, 0);
        for (classifier, block) in arrays.probabilities.chunks(1_000_000).enumerate() {
            let mut text = String::from("id,label,p0,p1,p2,p3,p4,p5,p6,p7,p8,p9");
            for (row, (values, label)) in block.chunks(10).zip(&arrays.labels).enumerate() {
                write!(text, "\ns{row},{label}").unwrap();
                values.iter().for_each(|value| write!(text, ",{value:.digits$}").unwrap());
            }
            files.inputs.push(folder.path().join(format!("model{classifier}.csv")));
            std::fs::write(&files.inputs[classifier], &text).unwrap();
            bytes += text.len() as u64;
        }
        let read = || Training::read(&files, &ReadOptions::default()).unwrap().dataset().unwrap().samples();
        let mut group = criterion.benchmark_group("read");
        group
            .throughput(Throughput::BytesDecimal(bytes))
            .bench_function(format!("csv with {digits} digits"), |bencher| bencher.iter(read));
    }
}

fn main() {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    in_memory(&mut criterion);
    from_text(&mut criterion);
    criterion.final_summary();
}
