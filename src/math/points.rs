//! Families of points on [-1, 1], ascending and exactly symmetric about 0.
//!
//! Every family's single point is the midpoint.

use std::f64::consts::PI;

/// The roots of the Legendre polynomial Pₙ, with the weights 2 / ((1 − x²) Pₙ′(x)²).
pub(crate) fn gauss(n: usize) -> (Vec<f64>, Vec<f64>) {
    let points = symmetric(n, |i| {
        let guess = -(PI * (i as f64 + 0.75) / (n as f64 + 0.5)).cos();
        newton(guess, |x| legendre(n, x))
    });
    let weight = |&x: &f64| 2.0 / ((1.0 - x) * (1.0 + x) * legendre(n, x).1.powi(2));
    let weights = points.iter().map(weight).collect();
    (points, weights)
}

/// The ends and the roots of Pₘ′ for m = n − 1, with the weights 2 / (m n Pₘ(x)²).
pub(crate) fn lobatto(n: usize) -> (Vec<f64>, Vec<f64>) {
    if n == 1 {
        return gauss(1);
    }
    let m = n - 1;
    let eigenvalue = (m * n) as f64;
    let guesses = chebyshev_lobatto(n);
    // By Legendre's equation, (1 − x²) Pₘ′ has the derivative −m n Pₘ.
    let points = symmetric(n, |i| {
        newton(guesses[i], |x| {
            let (value, slope) = legendre(m, x);
            ((1.0 - x) * (1.0 + x) * slope, -eigenvalue * value)
        })
    });
    let weights = points.iter().map(|&x| 2.0 / (eigenvalue * legendre(m, x).0.powi(2))).collect();
    (points, weights)
}

/// The Lobatto points moved to [0, 1], for the edges of a simplex.
pub(crate) fn unit_lobatto(n: usize) -> Vec<f64> {
    lobatto(n).0.iter().map(|x| x.midpoint(1.0)).collect()
}

/// The roots of the Chebyshev polynomial Tₙ.
pub(crate) fn chebyshev_gauss(n: usize) -> Vec<f64> {
    symmetric(n, |i| -(PI * (i as f64 + 0.5) / n as f64).cos())
}

/// The extrema of the Chebyshev polynomial Tₙ₋₁, ends included.
pub(crate) fn chebyshev_lobatto(n: usize) -> Vec<f64> {
    symmetric(n, |i| -(PI * i as f64 / (n - 1) as f64).cos())
}

/// Equally spaced points, ends included.
pub(crate) fn uniform(n: usize) -> Vec<f64> {
    symmetric(n, |i| 2.0 * i as f64 / (n - 1) as f64 - 1.0)
}

/// Computes the negative points and mirrors them.
fn symmetric(n: usize, negative_point: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut points = vec![0.0; n];
    for i in 0..n / 2 {
        points[i] = negative_point(i);
        points[n - 1 - i] = -points[i];
    }
    points
}

/// Pₙ(x) and Pₙ′(x), by the three-term recurrence.
fn legendre(n: usize, x: f64) -> (f64, f64) {
    let (mut previous, mut value, mut slope) = (0.0, 1.0, 0.0);
    for k in (0..n).map(|k| k as f64) {
        slope = x * slope + (k + 1.0) * value;
        (previous, value) = (value, ((2.0 * k + 1.0) * x * value - k * previous) / (k + 1.0));
    }
    (value, slope)
}

fn newton(guess: f64, value_and_slope: impl Fn(f64) -> (f64, f64)) -> f64 {
    // The guesses are good to about two digits, and each step doubles that.
    const STEPS: usize = 8;
    (0..STEPS).fold(guess, |x, _| {
        let (value, slope) = value_and_slope(x);
        x - value / slope
    })
}
