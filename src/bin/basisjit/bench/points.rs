//! The cases of arbitrary points and of sources.

use anyhow::Result;
use basisjit::{
    BasisAtPoints, Cell, CellQuadrature, DenseBasis, Direction, Element, Geometry, LinearMap, Nodes,
    PointEval, PointWeights, Points, PointsSpec, Quadrature, Scalar, Shape, Sources, TensorBasis, Update,
};
use fastrand::Rng;
use itertools::Itertools;

use super::peers::{PeerBasis, Work};
use super::report::{Case, Timing};
use super::timing::seconds_per_call;
use super::{Bench, zeroing};
use crate::WrongCall;
use crate::kernels::{Job, Op, choice, name_of};

const DEFAULT_DELTAS: usize = 16;
const SPREADS: [(&str, Spread); 5] = [
    ("even", Spread::Even),
    ("shuffled", Spread::Shuffled),
    ("ragged", Spread::Ragged),
    ("few", Spread::Few),
    ("one", Spread::One),
];

#[derive(clap::Args)]
#[group(id = "points")]
pub struct Args {
    /// How points fill the elements: equally; that in a random order; each in a random one; in every twentieth; in one
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = choice(SPREADS), default_value = "even")]
    spread: Vec<Spread>,
}

#[derive(Clone, Copy, PartialEq)]
enum Spread {
    Even,
    Shuffled,
    Ragged,
    Few,
    One,
}

impl Spread {
    fn elements(self, num_elem: usize, num_points: usize) -> Vec<i32> {
        let mut generator = Rng::with_seed(2);
        let elem_of = |point: usize| match self {
            Self::Even | Self::Shuffled => point * num_elem / num_points,
            Self::Ragged => generator.usize(..num_elem),
            Self::Few => point * num_elem / num_points / 20 * 20,
            Self::One => num_elem / 2,
        };
        let mut elements: Vec<_> = (0..num_points).map(elem_of).map(|elem| elem as i32).collect();
        if self == Self::Shuffled {
            generator.shuffle(&mut elements)
        } else {
            elements.sort_unstable()
        }
        elements
    }
}

enum AnyBasis<T> {
    Tensor(TensorBasis<T>),
    Dense(DenseBasis<T>),
}

impl<T: Scalar> AnyBasis<T> {
    fn at<'a>(&'a self, points: &'a Points<T>) -> BasisAtPoints<'a, T> {
        match self {
            Self::Tensor(basis) => basis.at(points),
            Self::Dense(basis) => basis.at(points),
        }
    }
}

impl Bench<'_> {
    pub(super) fn points<T: Scalar>(&self, job: &Job, spec: &PointsSpec) -> Result<Vec<Case>> {
        let Shape { dim, num_comp, .. } = job.basis.shape;
        let (num_nodes, given_per_elem) = (spec.num_nodes(), self.args.points_per_elem);
        let has_deltas = matches!(job.op, Op::Deltas);
        let total =
            self.args.num_points.or((has_deltas && given_per_elem.is_none()).then_some(DEFAULT_DELTAS));
        let per_elem = given_per_elem.unwrap_or(num_nodes);
        let num_elem = self.num_elem(if has_deltas {
            num_nodes
        } else {
            (dim + num_comp) * per_elem + num_comp * num_nodes
        });
        let num_points = checked_points(total.unwrap_or(per_elem * num_elem))?;
        self.args
            .points
            .spread
            .iter()
            .map(|&spread| self.spread_points::<T>(job, spec, spread, num_elem, num_points))
            .collect()
    }

    fn spread_points<T: Scalar>(
        &self,
        job: &Job,
        spec: &PointsSpec,
        spread: Spread,
        num_elem: usize,
        num_points: usize,
    ) -> Result<Case> {
        let (shape, is_given) = (job.basis.shape, spec.weights == PointWeights::Given);
        let positions = if is_given {
            // Positive ones, so that no source's Jacobian vanishes.
            self.random_in::<T>(0.5..1.5, shape.dim * num_points * shape.p)?
        } else if job.basis.cell.is_some() {
            // This corner is inside every cell.
            self.random_in::<T>(0.0..1.0 / 3.0, shape.dim * num_points)?
        } else {
            self.random::<T>(shape.dim * num_points)?
        };
        let elements = spread.elements(num_elem, num_points);
        let num_empty = num_elem - elements.iter().sorted_unstable().dedup().count();
        let elements = self.device.upload(&elements)?;
        let builder = Points::builder(&self.device, shape.dim, num_elem);
        let mut points =
            if is_given { builder.weights(shape.p) } else { builder }.elements(&elements, &positions)?;
        let basis = self.point_basis::<T>(shape, spec)?;

        let mut timing = match job.op {
            Op::Update => {
                let seconds = seconds_per_call(&self.device, || Ok(points.update(&elements, &positions)?))?;
                Timing { bytes: num_points * size_of::<i32>(), seconds, peer: None }
            }
            Op::Deltas => {
                let sources = self.sources(basis.at(&points), spec, num_elem)?;
                let mut output =
                    self.device.zeros::<T>((num_elem * spec.num_nodes()).saturating_mul(num_points))?;
                let seconds = seconds_per_call(&self.device, || Ok(sources.deltas(&mut output)?))?;
                Timing { bytes: output.len() * size_of::<T>(), seconds, peer: zeroing::time(&mut output)? }
            }
            _ => {
                let (nodal_len, values_len) =
                    (num_elem * spec.num_nodes(), num_points * spec.eval.num_channels(shape.dim));
                let input_len = shape.num_comp
                    * if spec.direction == Direction::Forward { nodal_len } else { values_len };
                // libCEED takes only tensor bases and equal counts, and is wrong for P > Q.
                let is_padded = spread == Spread::Even
                    && num_points.is_multiple_of(num_elem)
                    && matches!(spec.weights, PointWeights::Lagrange | PointWeights::Tables { .. })
                    && shape.q >= shape.p;
                let PointsSpec { eval, direction, update, layout, .. } = *spec;
                let work = (is_padded && matches!(eval, PointEval::Interp | PointEval::Grad)).then(|| Work {
                    basis: PeerBasis::AtPoints(shape, positions.view()),
                    is_derivative: eval.has_grad(),
                    direction,
                    update,
                    layout,
                    num_elem,
                });
                let map = self.point_map(&basis, &points, spec)?;
                let mut timing = self.time_map(&map, spec.update, input_len, work)?;
                // Only an overwriting transpose touches the elements that have no points.
                let spared_passes = match (spec.direction, spec.update) {
                    (Direction::Forward, _) => 1,
                    (Direction::Transpose, Update::Add) => 2,
                    (Direction::Transpose, Update::Overwrite) => 0,
                };
                timing.bytes -=
                    spared_passes * num_empty * shape.num_comp * spec.num_nodes() * size_of::<T>();
                timing
            }
        };
        timing.bytes += positions.len() * size_of::<T>();

        let family = if spec.eval == PointEval::Source { "sources" } else { "points" };
        let mut case = Case::new(family, job, shape, num_elem, timing)
            .with_points(num_points)
            .with_modes(spec.layout, spec.update);
        match spread {
            Spread::Even => {}
            Spread::Shuffled => case.op += "_shuffled",
            _ => case = case.with_variant(name_of(&SPREADS, spread)),
        }
        Ok(match spec.weights {
            PointWeights::Lagrange => case,
            PointWeights::Cell(cell) => case.with_variant(cell.name()),
            _ => case.with_variant(if is_given { "given" } else { "tables" }),
        })
    }

    fn point_basis<T: Scalar>(&self, shape: Shape, spec: &PointsSpec) -> Result<AnyBasis<T>> {
        let basis = match spec.weights {
            PointWeights::Cell(cell) => {
                let basis = self.lagrange(cell, shape.p - 1, shape.num_comp)?;
                return Ok(AnyBasis::Dense(basis.with_layout(spec.layout)));
            }
            PointWeights::Tables { .. } => {
                TensorBasis::from_tables(&self.device, shape, self.basis::<T>(shape)?.tables().clone())?
            }
            _ => self.basis(shape)?,
        };
        Ok(AnyBasis::Tensor(basis.with_layout(spec.layout)))
    }

    fn lagrange<T: Scalar>(
        &self,
        cell: Cell,
        degree: usize,
        num_comp: usize,
    ) -> basisjit::Result<DenseBasis<T>> {
        DenseBasis::new(
            &self.device,
            &Element::lagrange(cell, degree)?,
            &CellQuadrature::of_degree(cell, 0)?,
            num_comp,
        )
    }

    fn point_map<T: Scalar>(
        &self,
        basis: &AnyBasis<T>,
        points: &Points<T>,
        spec: &PointsSpec,
    ) -> Result<LinearMap<T>> {
        let at = basis.at(points);
        let forward = match spec.eval {
            PointEval::Interp => at.interp()?,
            PointEval::Grad => at.grad()?,
            PointEval::InterpGrad => at.interp_grad()?,
            PointEval::PhysicalGrad => at.physical_grad(&self.reference_cells(points, spec)?)?,
            PointEval::InterpPhysicalGrad => at.interp_physical_grad(&self.reference_cells(points, spec)?)?,
            _ => self.sources(at, spec, points.num_elem())?.sum().transpose(),
        };
        Ok(if spec.direction == Direction::Forward { forward } else { forward.transpose() })
    }

    /// A mesh in which every element is the reference cell.
    fn reference_cells<T: Scalar>(&self, points: &Points<T>, spec: &PointsSpec) -> Result<Geometry<T>> {
        if let PointWeights::Cell(cell) = spec.weights {
            let basis = self.lagrange::<T>(cell, spec.p.max(2) - 1, spec.dim)?;
            let nodes = basis.element().and_then(Element::nodes).unwrap_or_default();
            let axes = nodes.chunks(basis.shape().p).flat_map(|axis| axis.repeat(points.num_elem()));
            return Ok(basis.at(points).geometry(&axes.map(T::from_f64).collect::<Vec<_>>())?);
        }
        let shape = Shape { dim: spec.dim, p: spec.p.max(2), q: 1, num_comp: spec.dim };
        let (nodes, len) = (Nodes::Lobatto.points(shape.p)?, points.num_elem() * shape.num_nodes());
        let coordinate =
            |index: usize| T::from_f64(nodes[index % len / shape.p.pow((index / len) as u32) % shape.p]);
        Ok(self
            .basis(shape)?
            .at(points)
            .geometry(&(0..spec.dim * len).map(coordinate).collect::<Vec<_>>())?)
    }

    fn sources<T: Scalar>(
        &self,
        at: BasisAtPoints<'_, T>,
        spec: &PointsSpec,
        num_elem: usize,
    ) -> Result<Sources<T>> {
        Ok(at.sources(
            &vec![T::from_f64(0.5); num_elem * spec.num_nodes()],
            &Quadrature::Lobatto.points_and_weights(spec.p)?.1,
        )?)
    }
}

pub(super) fn checked_points(count: usize) -> Result<usize, WrongCall> {
    let fits = i32::try_from(count).is_ok();
    fits.then_some(count)
        .ok_or_else(|| WrongCall(format!("the case has {count} points; the limit is {}", i32::MAX)))
}
