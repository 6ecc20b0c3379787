//! The `mlr-combine` command. It holds no mathematics and no rules about files.

mod arguments;
mod commands;
mod signals;
mod summary;
mod terminal;
mod wildcards;

use clap::{CommandFactory, Parser, Subcommand};
use std::num::NonZeroUsize;
use std::process::ExitCode;

/// Far more than any machine gains from. A slip of the finger should not start millions.
const MAX_THREADS: usize = 1_024;

/// Combine several classifiers' probabilities into one better estimate, to a certified optimum.
#[derive(Parser)]
#[command(name = "mlr-combine", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// How many threads to use. The result is the same for any number [default: one a core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
enum Command {
    /// Fit a combiner on held-out predictions and their labels
    Fit(commands::fit::Fit),
    /// Combine new predictions with a fitted model
    Predict(commands::predict::Predict),
    /// Show what a model has learnt
    Inspect(commands::inspect::Inspect),
    /// Write a model as an ONNX graph, to serve it elsewhere
    Export(commands::export::Export),
    /// Score the methods on held-out rows, and say which to use
    Compare(commands::compare::Compare),
    /// Solve one problem with every backend, and check that they agree
    Crosscheck(commands::crosscheck::Crosscheck),
    /// List the backends that are compiled in
    Solvers,
    /// Print a script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Fit(fit) => fit.run(),
            Self::Predict(predict) => predict.run(),
            Self::Inspect(inspect) => inspect.run(),
            Self::Export(export) => export.run(),
            Self::Compare(compare) => compare.run(),
            Self::Crosscheck(crosscheck) => crosscheck.run(),
            Self::Completions { shell } => {
                // The generator panics if it cannot write, as to a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_BIN_NAME"), &mut script);
                terminal::say(String::from_utf8(script)?.trim_end())?;
                Ok(ExitCode::SUCCESS)
            }
            Self::Solvers => {
                mlr::backends().iter().try_for_each(|solver| terminal::say(solver.name()))?;
                Ok(ExitCode::SUCCESS)
            }
        }
    }
}

fn run(Cli { command, threads }: Cli) -> anyhow::Result<ExitCode> {
    let Some(threads) = threads else { return command.run() };
    anyhow::ensure!(threads.get() <= MAX_THREADS, "--threads can be at most {MAX_THREADS}");
    mlr::with_threads(threads, || command.run())
}

fn main() -> ExitCode {
    run(Cli::parse()).unwrap_or_else(|error| {
        let io_error = error.downcast_ref::<std::io::Error>();
        if io_error.is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) {
            return ExitCode::SUCCESS;
        }
        terminal::complain("error", format_args!("{error:#}"));
        ExitCode::FAILURE
    })
}
