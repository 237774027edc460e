//! How accurate some pairs are, and how accurate they must and can become.
//!
//! A pair's terms are |K| |x|, the size of what cancels in K x. Rounding is counted in units of epsilon times that.
//! A method aims at each pair's goal, which is the tolerance unless rounding forbids that. If it stalls short of a
//! goal, it asks whether rounding is the cause.

/// A value counts as zero up to so many units of rounding of its terms.
const ZERO: f64 = 16.0;

/// No residual is asked to fall below so many units of rounding of its terms. That of a zero value may stop sooner.
const LEAST_GOAL: f64 = 2.0;
const LEAST_GOAL_OF_ZERO: f64 = 100.0;

/// Rounding may account for a residual of so many units that has stopped falling.
const MOST_ROUNDING: f64 = 1000.0;

#[derive(Clone, Copy)]
pub(super) struct Demands {
    /// The pairs that are wanted.
    pub count: usize,
    pub tolerance: f64,
    /// That of the caller's type, and that of the products.
    pub stored_epsilon: f64,
    pub working_epsilon: f64,
}

/// All of it is in the units of the values. It may go on past the wanted pairs.
pub(super) struct Accuracy {
    pub demands: Demands,
    pub values: Vec<f64>,
    /// |K x - l M x| / |M x|.
    pub residuals: Vec<f64>,
    /// About the same for |K| |x|, the size of the terms that cancel in K x.
    pub terms: Vec<f64>,
}

impl Accuracy {
    fn is_zero(&self, pair: usize, epsilon: f64) -> bool {
        self.values[pair].abs() <= ZERO * epsilon * self.terms[pair]
    }

    /// Whether every wanted value is zero but for the rounding of the caller's type.
    pub fn are_all_near_zero(&self) -> bool {
        (0..self.demands.count).all(|pair| self.is_zero(pair, self.demands.stored_epsilon))
    }

    /// What a residual is relative to: its value, or the largest if that is near zero. There is none if even the
    /// products cannot tell any value from zero.
    fn size(&self, pair: usize) -> Option<f64> {
        if !self.is_zero(pair, self.demands.stored_epsilon) {
            return Some(self.values[pair].abs());
        }
        let others = (0..self.demands.count)
            .filter(|&other| !self.is_zero(other, self.demands.working_epsilon));
        others
            .map(|other| self.values[other].abs())
            .reduce(f64::max)
    }

    pub fn relative_residual(&self, pair: usize) -> f64 {
        let size = self.size(pair).unwrap_or(self.terms[pair]);
        self.residuals[pair] / size.max(f64::MIN_POSITIVE)
    }

    pub fn worst(&self) -> f64 {
        let wanted = 0..self.demands.count;
        wanted
            .map(|pair| self.relative_residual(pair))
            .fold(0.0, f64::max)
    }

    /// The residual at which work on a pair ends. Half of the tolerance is left for the rounding of the result.
    pub fn goal(&self, pair: usize) -> f64 {
        let (size, least) = match self.size(pair) {
            Some(size) => (size, LEAST_GOAL),
            None => (self.values[pair].abs(), LEAST_GOAL_OF_ZERO),
        };
        let rounding = self.demands.working_epsilon * self.terms[pair];
        (0.5 * self.demands.tolerance * size).max(least * rounding)
    }

    /// The number of pairs, from the first on, that have met their goals.
    pub fn settled(&self) -> usize {
        let wanted = 0..self.demands.count;
        wanted
            .take_while(|&pair| self.residuals[pair] <= self.goal(pair))
            .count()
    }

    pub fn is_settled(&self) -> bool {
        self.settled() == self.demands.count
    }

    /// The largest ratio of a residual to its goal.
    pub fn excess(&self) -> f64 {
        let wanted = 0..self.demands.count;
        wanted
            .map(|pair| self.residuals[pair] / self.goal(pair))
            .fold(0.0, f64::max)
    }

    /// Whether no other method could do much better in the caller's type.
    pub fn is_near_rounding(&self) -> bool {
        let Demands {
            stored_epsilon,
            working_epsilon,
            ..
        } = self.demands;
        let unit = stored_epsilon.max(MOST_ROUNDING * working_epsilon);
        let limit = |pair: usize| (2.0 * self.goal(pair)).max(unit * self.terms[pair]);
        (0..self.demands.count).all(|pair| self.residuals[pair] <= limit(pair))
    }

    /// Values that are closer than this to a pair's cannot be told from it.
    pub fn resolution(&self, pair: usize) -> f64 {
        let rounding = MOST_ROUNDING * self.demands.working_epsilon * self.terms[pair];
        (4.0 * self.residuals[pair].max(self.goal(pair))).max(rounding)
    }
}
