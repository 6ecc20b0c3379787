//! Every threshold of the solver, with its reason, under the name of the part that uses it.
//!
//! A poor choice here costs time, or ends a run as inexact. It cannot make a certificate false,
//! since the core computes that from a full gradient. The thresholds of the start, the pricing and
//! the line search are with those parts, in [`mlr_core::working_set`].

pub mod start {
    /// The gap to which the coarse problem is solved. Its optimum is only a guess at the true one.
    pub const COARSE_TOLERANCE: f64 = 1e-3;
    /// The most steps on the coarse problem. More would cost as much as they save.
    pub const COARSE_ITERATIONS: usize = 30;
}

pub mod rounds {
    /// The default limit on Newton steps. Fits take tens, so this only ends a run that has gone wrong.
    pub const NEWTON_ITERATIONS: usize = 20_000;
    /// The default limit on Euclidean steps, which converge only linearly.
    pub const EUCLIDEAN_ITERATIONS: usize = 1_000_000;

    /// The most Newton steps before the working set is priced again. A set that needs more is
    /// probably the wrong one.
    pub const NEWTON_STEPS: usize = 20;
    /// The same for BFGS, which learns the curvature one direction a step.
    pub const BFGS_STEPS: usize = 100;
    /// The same for Euclidean steps, each of which fixes at most one bound.
    pub const EUCLIDEAN_STEPS: usize = 500;

    /// Up to this many columns of F(X), working on every entry is cheaper than pricing them.
    pub const SMALL_COLUMNS: usize = 24;
    /// The same for cross-entropy, whose every step reads the working set's columns.
    pub const SMALL_ENTROPY_COLUMNS: usize = 12;

    /// A working set that has grown by nearly the most that pricing allows, which is a factor of three,
    /// shows a dense optimum.
    pub const DENSE_GROWTH: f64 = 2.5;
    /// If it has this share of all entries, the next would have them all. Taking them now spares several rounds.
    pub const DENSE_SHARE: f64 = 0.33;
    /// That pays with this many rows for each entry. With fewer, the model of so large a set takes most of the time.
    pub const DENSE_ROWS: f64 = 6.0;

    /// Below this gap, a slow round is blamed on its working set. Above it, classifiers are still coming in.
    pub const TELLING_GAP: f64 = 0.02;
    /// Where models are costly, a round that leaves more than this share of the gap is taken to show that
    /// entries leave the working set only to come back. With cheap ones, the gap must rise.
    pub const CYCLING_RATE: f64 = 0.3;

    /// The share of the tolerance that a working set is solved to at most. The rest is room for the
    /// rounding by which the full gradient differs.
    pub const TOLERANCE_SHARE: f64 = 0.3;
    /// A working set is solved to this share of the squared gap, as in an inexact Newton method.
    /// That keeps convergence quadratic, and wastes no steps on a set that is still wrong.
    pub const FORCING: f64 = 0.1;
    /// One factor of that square is capped here, so that a round gains much even from a large gap.
    pub const FORCING_CAP: f64 = 0.3;
    /// Eisenstat and Walker's γ, for costly models: a round that left the share r of its gap lets the next
    /// leave γr². That is less than r once r is under a third, so convergence speeds up again.
    pub const RATE_FORCING: f64 = 3.0;
    /// The cap on γr², since each round costs a full gradient.
    pub const RATE_FORCING_CAP: f64 = 0.2;

    /// A Hessian of fewer values (8 MB) is not worth asking the allocator about.
    pub const UNCHECKED_HESSIAN: usize = 1 << 20;
    /// The copies of the Hessian that can be alive at once: the cost's, the damped one, the face's
    /// and its factor.
    pub const HESSIAN_COPIES: usize = 4;
}

pub mod descent {
    /// Below this gap the Hessian hardly changes from step to step, so an old one may serve.
    pub const NEWTON_REGION: f64 = 1e-3;
    /// The last working set then serves too, if it has at most this many times the entries that are wanted.
    pub const KEPT_SET_GROWTH: f64 = 1.5;
    /// An old Hessian still serves while each step leaves at most this share of the gap.
    pub const SUPERLINEAR_RATE: f64 = 0.03;
    /// With blocks this wide, a Hessian costs several steps.
    pub const WIDE_BLOCK: usize = 64;
    /// Such a Hessian serves while the goal is at most this many steps away, at the last step's rate. That
    /// is more than a new one costs, since the rate of the first steps is far below that of the later ones.
    pub const AFFORDABLE_STEPS: f64 = 16.0;
    /// Above this gap some outputs are still collapsed, and a step by an old Hessian runs into their poles.
    pub const SETTLED_GAP: f64 = 0.5;
    /// A step that leaves more than this share of the gap shows that the model, or the accuracy to
    /// which it was solved, is holding the method back.
    pub const STAGNANT_RATE: f64 = 0.3;
    /// Below this gap, such a step is blamed on conjugate gradients that stopped early. Above it,
    /// slow steps are normal.
    pub const FLAT_REGION: f64 = 1e-2;

    /// The share of the goal to which an exact model is solved, so that one step meets the goal.
    pub const EXACT_MODEL_SHARE: f64 = 0.5;
    /// The same for an inexact model, with more room for its error.
    pub const INEXACT_MODEL_SHARE: f64 = 0.1;
    /// An inexact model predicts to about the squared gap, and is solved no better. One factor is
    /// capped here, so that it is solved usefully even when the gap is large.
    pub const FORCING_CAP: f64 = 0.03;

    /// An entry below this may be too small for the line search to see its effect on the cost.
    pub const TINY_ENTRY: f64 = 1e-6;
    /// A multiplicative step grows an entry by at most about the inverse of this, even if its
    /// column's level is zero.
    pub const LEAST_LEVEL_SHARE: f64 = 1e-3;

    /// The first Euclidean step length. Entries and slopes are both of order one.
    pub const FIRST_LENGTH: f64 = 1.0;
    /// The longest Barzilai–Borwein length, which is infinite along a flat direction.
    pub const MAX_LENGTH: f64 = 1e12;
    /// The growth of the length after a step that met no curvature, and so could have been longer.
    pub const LENGTH_GROWTH: f64 = 2.0;
}

pub mod expectation {
    /// Above this gap, some output is so far below its optimum that Newton's method would crawl.
    pub const FAR_GAP: f64 = 1.0;
    /// Below this one, Newton's method is the quicker.
    pub const NEAR_GAP: f64 = 0.1;
    /// The share of the start that is the centre of the working set, since the update cannot raise a zero.
    pub const INTERIOR_SHARE: f64 = 0.15;
    /// The same on the way to a dense optimum, which is nearer the centre.
    pub const DENSE_INTERIOR_SHARE: f64 = 0.5;
    /// The updates go on while each leaves less than this share of the gap.
    pub const RATE: f64 = 0.7;
    /// The least factor of an entry, which a penalty could otherwise make negative.
    pub const LEAST_FACTOR: f64 = 1e-10;
}

pub mod newton {
    /// The most sweeps on one model. It bounds the time between two reports.
    pub const MAX_SWEEPS: usize = 40;
    /// Bounds stay fixed whose multipliers, over all of a classifier's columns, could account for
    /// only this share of the goal. Releasing them would chase rounding.
    pub const RELEASE_SHARE: f64 = 0.1;
    /// An inexact model is left once a sweep adds less than this share to the fall so far.
    pub const LEAST_SWEEP_GAIN: f64 = 0.01;
    /// The lengths at which a Newton step is projected onto the bounds. Each costs a product with
    /// the Hessian, so they fall quickly.
    pub const PROJECTED_LENGTHS: [f64; 6] = [1.0, 0.5, 0.2, 0.05, 0.01, 1e-3];
    /// If the projected step keeps this share of the free step's fall, the smaller face is not
    /// worth a solve of its own.
    pub const SUFFICIENT_FALL: f64 = 0.7;
    /// A face of up to this dimension is solved so quickly that no short cut pays.
    pub const SMALL_FACE: usize = 50;

    /// The largest face that is ever factored. Its matrix takes 72 MB.
    pub const MAX_FACTORED: usize = 3_000;
    /// A rough model of processor cycles, to choose between the two ways to a Newton direction.
    /// The factorisation takes the cube of the dimension over this.
    pub const CUBE_PER_CYCLE: usize = 40;
    /// The cycles to form one value of the reduced matrix.
    pub const CYCLES_PER_REDUCED_VALUE: usize = 3;
    /// The Hessian's values that a product reads in a cycle.
    pub const PRODUCT_VALUES_PER_CYCLE: usize = 3;
    /// The cycles that a projection and the updates take for each entry.
    pub const CYCLES_PER_ENTRY: usize = 25;
    /// The cycles that an iteration takes at any size, mostly to allocate.
    pub const CYCLES_PER_ITERATION: usize = 1_000;
    /// Conjugate gradients are not tried if a factorisation costs fewer of their iterations.
    pub const LEAST_ITERATIONS: usize = 10;
    /// The faces that are factored at once after conjugate gradients fail. They will be much alike.
    pub const FACTORED_AFTER_FAILURE: usize = 4;
}

pub mod conjugate {
    /// The factor by which the squared residual must fall. The face will change before a more exact
    /// direction could pay.
    pub const REDUCTION: f64 = 3e-3;
    /// The most iterations on a face that cannot be factored. Any iterate is a descent direction.
    pub const MAX_ITERATIONS: usize = 1_000;
    /// The iterations before a crossed bound may end the solve. The first few often cross one and
    /// come back.
    pub const FIRST_GRACE: usize = 4;
    /// The most that this doubles to when steps stagnate.
    pub const MAX_GRACE: usize = 32;
    /// The bounds are tested once in this many iterations, since a test costs a part of one.
    pub const BOUND_TEST_PERIOD: usize = 2;
}

pub mod barrier {
    /// The faces on one model after which the barrier method is tried. They cost about half as much as it does.
    pub const PATIENCE: usize = 30;
    /// On a smaller working set, faces are so cheap that it is never tried.
    pub const LEAST_DIMENSION: usize = 200;
    /// Each failure multiplies that by this, so that failures take a small share of the time.
    pub const PATIENCE_GROWTH: usize = 8;
    /// The most Hessian products that a step's projection may cost to set up. Many classifiers exceed it.
    pub const MAX_SET_UP: usize = 20;
    /// The share by which a cell's diagonal is raised, so that its inverse has some correct digits.
    pub const CELL_DAMPING: f64 = 1e-11;
    /// The share of the start that is the centre of the set. Less leaves the first steps short.
    pub const INTERIOR_SHARE: f64 = 0.1;
    /// The least gap that the start is taken to have, since it has been moved inward.
    pub const FIRST_GAP: f64 = 1e-3;
    /// The share of its weight that the barrier keeps in the first step, and at most in any.
    pub const FIRST_CENTRING: f64 = 0.3;
    /// The least such share, after a full step.
    pub const LEAST_CENTRING: f64 = 0.05;
    /// The share of the way to the nearest bound that a step may go.
    pub const TO_BOUND: f64 = 0.99;
    /// A step's squared error, in units of the barrier's weight. Below one it keeps the point central.
    pub const RESIDUAL_SHARE: f64 = 0.3;
    /// The most conjugate gradient iterations for a step. Where the cells suit the Hessian, ten are usual.
    pub const MAX_ITERATIONS: usize = 60;
    /// The most steps. Twenty to forty are usual.
    pub const MAX_STEPS: usize = 80;
    /// The share of the goal that is reached, so that most zeros stand out.
    pub const GOAL_SHARE: f64 = 0.01;
    /// An entry is taken for a zero if the last step removes more than this share of it.
    pub const VANISHING_FALL: f64 = 0.5;
}

pub mod bfgs {
    /// The largest working set with a dense estimate (32 MB). Larger ones get one block a class.
    pub const MAX_DENSE: usize = 2_000;
    /// The least factor of one self-scaling. A step too short to change the gradient suggests zero.
    pub const LEAST_SELF_SCALING: f64 = 1e-3;
    /// A block skips its update if it met less than this share of the curvature that it foretold.
    /// The update would leave it singular to rounding.
    pub const LEAST_CURVATURE: f64 = 1e-8;
}
