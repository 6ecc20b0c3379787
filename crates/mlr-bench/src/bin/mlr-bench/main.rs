//! Benchmarks, differential tests and the paper's experiments. Tables are printed as Markdown.

mod blend;
mod differential;
mod folder;
mod growth;
mod logistic_bias;
mod plot;
mod protein;
mod scale;
mod speed;
mod sweep;
mod timing;

use clap::Parser;
use mlr_kernels::instructions;

/// Benchmarks, differential tests and the paper's experiments.
#[derive(Parser)]
#[command(name = "mlr-bench", version)]
enum BenchCommand {
    /// Time the backends side by side, on data folders or on generated problems
    Speed(speed::Speed),
    /// Time gp on very large shapes, against the cost of reading the data
    Scale(scale::Scale),
    /// Time every operation at one size, and at ten times the rows, the classifiers and the classes
    Growth(growth::Growth),
    /// Score the automatic blend against other blenders
    Blend(blend::Blend),
    /// Cross-check the backends on many generated problems
    Differential(differential::DifferentialTest),
    /// Write a generated problem as a data folder
    Generate(folder::Generate),
    /// The paper's Table 1: combiners of protein structure predictors
    Protein(protein::Protein),
    /// The paper's section 5 and Figure 1: the bias of logistic regression
    LogisticBias(logistic_bias::LogisticBias),
    /// List the instruction sets that MLR_INSTRUCTIONS can force on this processor
    Instructions,
}

fn main() -> anyhow::Result<()> {
    anyhow::ensure!(
        instructions::is_as_asked(),
        "{} must be one of this processor's sets: {}",
        instructions::VARIABLE,
        instructions::names().join(", ")
    );
    match BenchCommand::parse() {
        BenchCommand::Instructions => {
            println!("{}", instructions::names().join("\n"));
            Ok(())
        }
        BenchCommand::Speed(command) => command.run(),
        BenchCommand::Scale(command) => command.run(),
        BenchCommand::Growth(command) => command.run(),
        BenchCommand::Blend(command) => command.run(),
        BenchCommand::Differential(command) => command.run(),
        BenchCommand::Generate(command) => command.run(),
        BenchCommand::Protein(command) => command.run(),
        BenchCommand::LogisticBias(command) => command.run(),
    }
}

/// Prints one row of a Markdown table.
fn row(cells: &[&dyn std::fmt::Display]) {
    println!("| {} |", cells.iter().map(ToString::to_string).collect::<Vec<_>>().join(" | "));
}

/// Prints the head of a Markdown table.
fn head(names: &[&str]) {
    println!("\n| {} |\n|{}", names.join(" | "), " --- |".repeat(names.len()));
}

/// A positive number to about three digits.
fn digits(value: f64) -> String {
    format!("{value:.*}", (2.0 - value.max(1e-6).log10().floor()).max(0.0) as usize)
}

fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}
