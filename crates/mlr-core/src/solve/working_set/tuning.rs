//! The thresholds of the shared parts, each with its reason.
//!
//! A poor choice here costs time, or ends a run as inexact. It cannot make a certificate false.

/// The share of a cost that the rounding of its sums may move it by: some tens of ulps.
pub const ROUNDING: f64 = 1e-14;

pub mod start {
    /// The most classifiers in the starting pool, so that the first Hessian is small however many
    /// there are. Pricing brings in the others.
    pub const POOL_CLASSIFIERS: usize = 16;
    /// The Hessian on a warm start's support may hold this many values (32 MB), or one for each
    /// coefficient. A denser start would cost more than a cold one.
    pub const HESSIAN_VALUES: usize = 1 << 22;
    /// The uniform mass that moves a start off the edge of a caller's cost. It is enough to make
    /// each output clearly positive, and leaves most of the start as it was.
    pub const INTERIOR_MASS: f64 = 0.1;
}

pub mod stall {
    /// A gap has improved if it is below this share of the best one. Less than that may be noise.
    pub const GAP_PROGRESS: f64 = 0.99;
    /// The rounds without progress that are forgiven, since the gap does not fall steadily. After
    /// them, rounding is taken to have won.
    pub const IDLE_ROUNDS: usize = 5;
    /// A round that leaves more than this share of the best gap, and hardly lowers the cost, may be held
    /// up by a pole. Newton's method leaves one by halving the gap.
    pub const STAGNANT_RATE: f64 = 0.3;
}

pub mod lift {
    /// The length of one step, as a share of the tolerance. It can widen the gap by as much.
    pub const TOLERANCE_SHARE: f64 = 1e-3;
    /// The most steps. Together they spend half of the tolerance.
    pub const MAX_STEPS: usize = 500;
    /// If a step leaves more than this share of the slope toward its vertex, no pole was there.
    pub const SLOPE_LEFT: f64 = 0.5;
}

pub mod pricing {
    /// This many unused classifiers may always come in at once, so that a start from one vertex
    /// does not take a round for each.
    pub const NEW_CLASSIFIERS: usize = 8;
    /// Or one for every so many in use. Growth by a factor reaches a dense optimum in few rounds.
    pub const USED_PER_NEW_CLASSIFIER: usize = 2;
    /// This many entries may always come into a column at once. Most optimal columns hold fewer.
    pub const NEW_ENTRIES: usize = 3;
    /// Or this many for each that is in use, again to grow by a factor.
    pub const NEW_PER_USED_ENTRY: usize = 2;
    /// A class may always take this many new entries, whose block of the Hessian is still cheap.
    pub const CLASS_ROOM: usize = 64;
    /// Or this many times an even share of them. Beyond that it is crowded.
    pub const CROWDING: usize = 8;
    /// When one is crowded, each takes at most this many even shares, so that the dearest get none.
    pub const SHARES: usize = 2;
    /// The most by which a classifier's entries together may fall short of lowering the cost, and
    /// still come in. Without a cap, a large gap would let every entry in.
    pub const MAX_MARGIN: f64 = 0.01;
    /// The slopes that one branch-free test passes over: two of the widest vectors.
    pub const SCAN_WIDTH: usize = 16;
}

pub mod line_search {
    /// The most trials. This many halvings leave a step of about 1e-12, which gains nothing.
    pub const MAX_TRIALS: usize = 40;
    /// Armijo's constant δ: the share of the first-order fall that a step must achieve.
    pub const ARMIJO: f64 = 0.1;
    /// `1 − 2δ`. On a parabola, an end slope of at most this share of the first one's size is the
    /// same as Armijo's condition.
    pub const APPROXIMATE_WOLFE: f64 = 0.8;
    /// An end slope this many times the first one's size means that the step ran into the pole of
    /// a logarithm, which takes many steps to leave.
    pub const POLE_SLOPE: f64 = 1e3;
    /// The mildest cut of a rejected step. A full step often only just reaches a pole.
    pub const MILD_CUT: f64 = 0.9;
    /// The harshest cut that the secant may ask for. Near a pole it asks for far too much.
    pub const HARSH_CUT: f64 = 0.3;
    /// The cut when a shortened step is still outside the domain, and there is no slope to go by.
    pub const BLIND_CUT: f64 = 0.5;
    /// A cost near zero is a difference of larger terms, so its rounding is reckoned as if it were
    /// at least this much for each class.
    pub const LEAST_COST_PER_CLASS: f64 = 0.1;
}

pub mod face {
    /// A column with less mass counts as empty, since rescaling it could overflow.
    pub const LEAST_COLUMN_MASS: f64 = 1e-290;
}

pub mod damping {
    /// The share by which each diagonal value is raised. It outweighs rounding in a factorisation.
    pub const RELATIVE_DAMPING: f64 = 1e-12;
    /// What is added to the diagonal besides, as a share of the cost's scale, for entries that have
    /// no curvature at all.
    pub const ABSOLUTE_DAMPING: f64 = 1e-14;
    /// The least scale of a cost, so that the diagonal's inverse is finite for a constant one.
    pub const LEAST_SCALE: f64 = 1e-100;
}
