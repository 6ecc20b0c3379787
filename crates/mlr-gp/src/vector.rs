//! Small operations on vectors with one value for each entry.

/// `to − from`.
pub fn difference(to: &[f64], from: &[f64]) -> Vec<f64> {
    to.iter().zip(from).map(|(to, from)| to - from).collect()
}

/// The values at the chosen positions.
pub fn gather(values: &[f64], chosen: &[usize]) -> Vec<f64> {
    chosen.iter().map(|&j| values[j]).collect()
}

/// A vector of this size with the values at the chosen positions, and zeros elsewhere.
pub fn scatter(values: &[f64], chosen: &[usize], size: usize) -> Vec<f64> {
    let mut scattered = vec![0.0; size];
    for (&j, &value) in chosen.iter().zip(values) {
        scattered[j] = value;
    }
    scattered
}

/// One over each value.
pub fn reciprocals(values: &[f64]) -> Vec<f64> {
    values.iter().map(|value| value.recip()).collect()
}
