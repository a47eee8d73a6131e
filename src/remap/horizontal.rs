//! The weights of a remapping's points.

use crate::basis::TensorBasis;
use crate::error::{Error, Result};
use crate::points::Points;
use crate::spec::{Columns, PointEval, PointWeights, Scalar};

/// How a field is interpolated within an element.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Horizontal {
    /// By the basis's polynomials, or by the points' own weights if they have them.
    #[default]
    Spectral,
    /// Linearly between the two nearest nodes along each axis, and constant past the outermost. It never overshoots.
    Bilinear,
}

pub(super) fn columns<T: Scalar>(
    basis: &TensorBasis<T>,
    points: &Points<T>,
    horizontal: Horizontal,
) -> Result<Columns<T>> {
    let (spec, tables) = basis.at(points).spec(PointEval::Interp)?;
    let nodes = match horizontal {
        Horizontal::Spectral => None,
        Horizontal::Bilinear => {
            Some(basis.nodes().filter(|_| spec.weights == PointWeights::Lagrange).ok_or_else(|| {
                Error::InvalidArgument(
                    "bilinear weights need a basis with nodes, and points with coordinates".to_owned(),
                )
            })?)
        }
    };
    let (per_point, mut scratch) = (spec.dim * spec.p, vec![0.0; spec.p]);
    let mut columns =
        Columns { elems: vec![-1; points.len()], weights: vec![T::default(); points.len() * per_point] };
    points.set.for_each_located(points.device(), |index, elem, position| {
        columns.elems[index] = elem as i32;
        let weights = &mut columns.weights[index * per_point..][..per_point];
        if spec.weights == PointWeights::Given {
            return weights.copy_from_slice(position);
        }
        for (weights, &x) in weights.chunks_mut(spec.p).zip(position) {
            match nodes {
                None => tables.tabulate::<f64, false>(x.into(), &mut scratch, &mut []),
                Some(nodes) => linear::<T>(nodes, x.into(), &mut scratch),
            }
            weights.iter_mut().zip(&scratch).for_each(|(weight, &value)| *weight = T::from_f64(value));
        }
    })?;
    Ok(columns)
}

/// The nodes may be in any order. They are rounded as `x` has been, so that a point on one gives no other any weight.
fn linear<T: Scalar>(nodes: &[f64], x: f64, weights: &mut [f64]) {
    let nearest = |side: f64| {
        let gaps = nodes.iter().map(|&node| side * (T::from_f64(node).into() - x)).enumerate();
        gaps.filter(|&(_, gap)| gap >= 0.0).min_by(|a, b| a.1.total_cmp(&b.1))
    };
    weights.fill(0.0);
    match (nearest(-1.0), nearest(1.0)) {
        (Some((low, below)), Some((high, above))) if low != high => {
            (weights[low], weights[high]) = (above / (below + above), below / (below + above));
        }
        (low, high) => low.or(high).into_iter().for_each(|(node, _)| weights[node] = 1.0),
    }
}
