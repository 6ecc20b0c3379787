//! Seeded problem generators.

mod generate;

pub use generate::{Family, Generated};
