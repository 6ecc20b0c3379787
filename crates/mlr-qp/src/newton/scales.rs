//! The units in which a step is of order one.
//!
//! A library's tolerances are fixed, and give it six to eight digits. The steps of one run shrink by
//! many more, and curvatures within one step can differ by thirty orders of magnitude. So the cost is
//! measured in the fall that a step may achieve, and each variable in the move that would cause it.

use super::coordinates::Coordinate;
use crate::variables::Variables;

/// No variable of a feasible point is above one, so none can move further.
const LONGEST_MOVE: f64 = 1.0;

impl Coordinate {
    /// About how far the cost can fall as this variable moves between zero and `ceiling`.
    fn fall(self, ceiling: f64) -> f64 {
        let room = if self.slope > 0.0 { self.value } else { ceiling };
        self.slope.abs() * room.min(self.slope.abs() / self.curvature)
    }

    /// The move that changes the cost by about `fall`.
    fn reach(self, fall: f64) -> f64 {
        (fall / self.curvature).sqrt().min(fall / self.slope.abs()).min(LONGEST_MOVE)
    }
}

pub struct Scales {
    /// The unit of the cost.
    pub fall: f64,
    /// The unit of each variable.
    pub moves: Vec<f64>,
}

impl Scales {
    /// There are none if no variable can lower the cost.
    pub fn new(variables: &Variables, coordinates: &[Coordinate]) -> Option<Self> {
        let mut fall: f64 = 0.0;
        for weight in &coordinates[variables.weights.clone()] {
            fall = fall.max(weight.fall(LONGEST_MOVE));
        }
        for column in &variables.columns {
            for &part in &column.parts {
                fall = fall.max(coordinates[part].fall(coordinates[column.weight].value));
            }
        }
        let mut moves: Vec<f64> = coordinates.iter().map(|coordinate| coordinate.reach(fall)).collect();

        // An entry stays below its weight, and moves no further than the rest of its column makes up for.
        for column in &variables.columns {
            let mut sizes: Vec<f64> = column.parts.iter().map(|&part| moves[part]).collect();
            sizes.sort_unstable_by(|a, b| b.total_cmp(a));
            let balanced = sizes[1].max(moves[column.weight]);
            let limit = balanced.min(coordinates[column.weight].value + moves[column.weight]);
            for &part in &column.parts {
                moves[part] = moves[part].min(limit);
            }
        }
        let is_usable = fall.is_normal() && moves.iter().all(|size| size.is_normal());
        is_usable.then_some(Self { fall, moves })
    }
}
