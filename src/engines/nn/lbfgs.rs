//! L-BFGS, which minimises a smooth convex function from its gradient over all examples.

use std::collections::VecDeque;

/// How many past steps shape the next.
const MEMORY: usize = 5;

/// A step must lower the value by this share of what the gradient promises (Armijo's condition).
const SUFFICIENT: f64 = 1e-4;

/// How often a step is halved before the point counts as the minimum.
const HALVINGS: i32 = 30;

/// A search for the minimum of `function`, which returns its value and its gradient at a point.
pub(crate) struct Lbfgs<F> {
    function: F,
    pub point: Vec<f32>,
    pub value: f64,
    gradient: Vec<f32>,
    /// The past steps, newest first.
    steps: VecDeque<PastStep>,
}

struct PastStep {
    of_point: Vec<f32>,
    of_gradient: Vec<f32>,
    /// The dot product of the two changes.
    curvature: f64,
}

/// How many vectors as long as the point a search holds at most.
pub(crate) const VECTORS: usize = 2 * MEMORY + 5;

impl<F: Fn(&[f32]) -> (f64, Vec<f32>)> Lbfgs<F> {
    pub fn new(function: F, point: Vec<f32>) -> Self {
        let (value, gradient) = function(&point);
        Self { function, point, value, gradient, steps: VecDeque::new() }
    }

    /// Moves to a lower point. Returns false if it finds none.
    pub fn step(&mut self) -> bool {
        let uphill = self.uphill();
        let slope = dot(&uphill, &self.gradient);
        for length in (0..HALVINGS).map(|halvings| 0.5f64.powi(halvings)).filter(|_| slope > 0.0) {
            let mut point = self.point.clone();
            add_scaled(&mut point, -length, &uphill);
            let (value, gradient) = (self.function)(&point);
            if value < self.value - SUFFICIENT * length * slope {
                let of_point = replace_for_change(&mut self.point, point);
                let of_gradient = replace_for_change(&mut self.gradient, gradient);
                let curvature = dot(&of_point, &of_gradient);
                if curvature > 0.0 {
                    self.steps.truncate(MEMORY - 1);
                    self.steps.push_front(PastStep { of_point, of_gradient, curvature });
                }
                self.value = value;
                return true;
            }
        }
        false
    }

    /// The gradient times an estimate of the inverse Hessian, by the two-loop recursion.
    fn uphill(&self) -> Vec<f32> {
        let mut direction = self.gradient.clone();
        let mut shares = Vec::new();
        for step in &self.steps {
            let share = dot(&step.of_point, &direction) / step.curvature;
            add_scaled(&mut direction, -share, &step.of_gradient);
            shares.push(share);
        }
        let scale = match self.steps.front() {
            Some(last) => last.curvature / dot(&last.of_gradient, &last.of_gradient),
            None => 1.0 / dot(&direction, &direction).sqrt().max(1.0),
        };
        direction.iter_mut().for_each(|value| *value *= scale as f32);
        for (step, share) in self.steps.iter().zip(shares).rev() {
            let correction = share - dot(&step.of_gradient, &direction) / step.curvature;
            add_scaled(&mut direction, correction, &step.of_point);
        }
        direction
    }
}

fn dot(a: &[f32], b: &[f32]) -> f64 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum()
}

fn add_scaled(values: &mut [f32], factor: f64, other: &[f32]) {
    values.iter_mut().zip(other).for_each(|(value, other)| *value += factor as f32 * other);
}

/// Puts `new` in the place of `values`, and returns by how much they changed.
fn replace_for_change(values: &mut Vec<f32>, new: Vec<f32>) -> Vec<f32> {
    let mut change = std::mem::replace(values, new);
    change.iter_mut().zip(&*values).for_each(|(old, new)| *old = new - *old);
    change
}

#[test]
fn the_bottom_of_a_narrow_valley_is_found_in_few_steps() {
    let valley = |point: &[f32]| {
        let [x, y] = [point[0] - 3.0, point[1] + 1.0];
        (f64::from(x * x + 1000.0 * y * y), vec![2.0 * x, 2000.0 * y])
    };
    let mut search = Lbfgs::new(valley, vec![0.0, 0.0]);
    (0..20).for_each(|_| _ = search.step());
    assert!(
        (search.point[0] - 3.0).abs() < 1e-3 && (search.point[1] + 1.0).abs() < 1e-3,
        "{:?}",
        search.point
    );
}
