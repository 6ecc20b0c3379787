//! The names of the ways to combine classifiers.

mlr_core::keywords! {
    /// A way to combine classifiers.
    #[derive(Default)]
    pub enum Method {
        /// The paper's constrained linear regression.
        #[default]
        Mlr = "mlr",
        /// The optimal convex average.
        Pool = "pool",
        /// `mlr` over the classifiers and log-linear members derived from them.
        Auto = "auto",
        /// A weighted geometric mean, with a bias for each class.
        LogPool = "log-pool",
        /// LeBlanc and Tibshirani's non-negative least squares for each class, then normalised.
        TwoStep = "two-step",
        /// Logistic regression on the probabilities.
        Logistic = "logistic",
        /// A network with one hidden layer.
        Mlp = "mlp",
        /// Caruana's ensemble selection.
        Greedy = "greedy",
        /// The plain average.
        Mean = "mean",
        /// The classifier with the least training loss.
        BestSingle = "best-single",
        /// The class frequencies.
        Prior = "prior",
    }
}

impl Method {
    /// Whether it is one of the paper's problems, whose whole fit has a certificate.
    pub fn is_certified(self) -> bool {
        matches!(self, Self::Mlr | Self::Pool)
    }

    /// Whether a [`Solver`](mlr_core::Solver) takes part.
    pub fn uses_solver(self) -> bool {
        self.is_certified() || self == Self::Auto
    }

    /// Whether its outputs are a softmax, which is trained on the log-loss and needs no smoothing.
    pub(crate) fn ends_in_softmax(self) -> bool {
        matches!(self, Self::LogPool | Self::Logistic | Self::Mlp)
    }
}
