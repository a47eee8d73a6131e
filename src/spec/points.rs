//! The specs of the points family.

use serde::Serialize;

use super::{Cell, DenseSpec, Direction, Layout, Precision, Shape, Update, check_lagrange_degree};
use crate::error::{Result, require};

const MAX_NUM_POINTS: usize = i32::MAX as usize;

/// What is evaluated at arbitrary points.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PointEval {
    /// The field's values.
    Interp,
    /// Its derivatives along each reference direction.
    Grad,
    /// The values, and then those derivatives.
    InterpGrad,
    /// Its derivatives along each physical direction.
    PhysicalGrad,
    /// The values, and then those derivatives.
    InterpPhysicalGrad,
    /// Its sums against the points' Dirac deltas. The transpose is the sum of amplitude × delta.
    Source,
}

impl PointEval {
    /// The name in kernels' names and on the command line, such as `interp_grad`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Interp => "interp",
            Self::Grad => "grad",
            Self::InterpGrad => "interp_grad",
            Self::PhysicalGrad => "physical_grad",
            Self::InterpPhysicalGrad => "interp_physical_grad",
            Self::Source => "source",
        }
    }

    /// How many values one component has at one point.
    pub fn num_channels(self, dim: usize) -> usize {
        usize::from(self.has_value()) + if self.has_grad() { dim } else { 0 }
    }

    /// Whether it takes derivatives.
    pub fn has_grad(self) -> bool {
        !matches!(self, Self::Interp | Self::Source)
    }

    pub(crate) fn has_value(self) -> bool {
        !matches!(self, Self::Grad | Self::PhysicalGrad)
    }

    /// Each point has a square matrix of this order, its *metric*, that multiplies the last channels.
    pub(crate) fn metric_order(self, dim: usize) -> usize {
        match self {
            Self::Interp | Self::Grad | Self::InterpGrad => 0,
            Self::PhysicalGrad | Self::InterpPhysicalGrad => dim,
            Self::Source => 1,
        }
    }
}

/// Where a point's weights come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PointWeights {
    /// The Lagrange polynomials of the basis's nodes.
    Lagrange,
    /// The polynomials through the columns of a basis's table.
    Tables {
        /// The table's rows, which are at least P.
        q: usize,
    },
    /// The caller gave them in place of coordinates.
    Given,
    /// The Lagrange element of degree P − 1 on a non-tensor cell.
    Cell(Cell),
}

/// A map between nodal values and arbitrary points.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct PointsSpec {
    /// The dimension of the reference cell.
    pub dim: usize,
    /// Nodes along each direction, or along an edge.
    pub p: usize,
    /// Components of the field.
    pub num_comp: usize,
    /// What is evaluated.
    pub eval: PointEval,
    /// Where the weights come from.
    pub weights: PointWeights,
    /// To the points, or back.
    pub direction: Direction,
    /// Overwriting or adding.
    pub update: Update,
    /// The scalar type.
    pub precision: Precision,
    /// The order of the nodal values.
    pub layout: Layout,
}

impl PointsSpec {
    pub(crate) fn validate(&self) -> Result<()> {
        let Self { dim, p, num_comp, .. } = *self;
        let q = self.num_anchors();
        Shape { dim, p, q, num_comp }.validate()?;
        if let Some(cell) = self.cell() {
            check_lagrange_degree(p - 1)?;
            require!(dim == cell.dim(), "DIM is {dim}, but a {} has {}", cell.name(), cell.dim());
            require!(
                self.eval != PointEval::Source,
                "the basis is on a {}; sources need a tensor basis",
                cell.name()
            );
        }
        require!(
            q >= p,
            "the basis has only tables, and Q = {q} points do not determine its P = {p} functions between them; \
             give its nodes to `TensorBasis::lagrange`"
        );
        require!(
            !(self.weights == PointWeights::Given && self.eval.has_grad()),
            "the points have weights in place of coordinates, so they give no derivatives"
        );
        Ok(())
    }

    /// One component has only one layout, and so only one kernel.
    pub(crate) fn canonical(self) -> Self {
        Self { layout: if self.num_comp == 1 { Layout::CompMajor } else { self.layout }, ..self }
    }

    /// The map whose results a geometry with this basis inverts.
    pub(crate) fn of_geometry(self) -> Self {
        self.overwriting_forward(PointEval::Grad, self.dim)
    }

    /// The map whose results the deltas with this basis are divided by.
    pub(crate) fn of_deltas(self) -> Self {
        self.overwriting_forward(PointEval::Source, 1)
    }

    fn overwriting_forward(self, eval: PointEval, num_comp: usize) -> Self {
        Self { eval, num_comp, direction: Direction::Forward, update: Update::Overwrite, ..self }.canonical()
    }

    /// Nodes in one element.
    pub fn num_nodes(&self) -> usize {
        let degree = self.p.saturating_sub(1);
        self.cell().map_or(self.p.saturating_pow(self.dim as u32), |cell| {
            cell.layers(degree).saturating_mul(cell.layer_nodes(degree))
        })
    }

    pub(crate) fn cell(&self) -> Option<Cell> {
        if let PointWeights::Cell(cell) = self.weights { Some(cell) } else { None }
    }

    /// Kernels evaluate a non-tensor element from its values on an evenly spaced lattice. Past degree 2 those are not
    /// its nodes, so this map takes each layer of the elements that have points there, or back.
    pub(crate) fn conversion(&self) -> Option<DenseSpec> {
        let Self { num_comp, direction, precision, layout, .. } = *self;
        let p = self.cell().filter(|_| self.p > 3)?.layer_nodes(self.p - 1);
        let update = if direction == Direction::Forward { Update::Overwrite } else { self.update };
        Some(DenseSpec {
            p,
            q: p,
            q_comp: 1,
            num_comp,
            node_stride: p,
            point_stride: p,
            direction,
            update,
            precision,
            layout,
        })
    }

    /// What is left to do besides the conversion. Its nodal values are `[comp][cell][node]`, in scratch memory.
    pub(crate) fn after_conversion(self) -> Self {
        if self.conversion().is_none() {
            return self;
        }
        let update = if self.direction == Direction::Forward { self.update } else { Update::Overwrite };
        Self { layout: Layout::CompMajor, update, ..self }
    }

    /// Whether its kernel sets the elements that have no points.
    pub(crate) fn zeroes_empty_elems(&self) -> bool {
        (self.direction, self.update) == (Direction::Transpose, Update::Overwrite)
            && self.conversion().is_none()
    }

    pub(crate) fn num_channels(&self) -> usize {
        self.eval.num_channels(self.dim)
    }

    pub(crate) fn metric_rows(&self) -> usize {
        self.eval.metric_order(self.dim).pow(2)
    }

    /// The points whose Lagrange polynomials are evaluated.
    pub(crate) fn num_anchors(&self) -> usize {
        if let PointWeights::Tables { q } = self.weights { q } else { self.p }
    }

    /// The numbers that place a point along one axis.
    pub(crate) fn axis_rows(&self) -> usize {
        if self.weights == PointWeights::Given { self.p } else { 1 }
    }

    /// Where one component of one element begins among the nodal values.
    pub(crate) fn nodal_offset(&self, num_elem: usize, elem: usize, comp: usize) -> usize {
        let [elem_stride, comp_stride] = self.layout.strides(num_elem, self.num_comp);
        (elem * elem_stride + comp * comp_stride) * self.num_nodes()
    }
}

/// How the caller's integers assign points to elements. The order is that of `grouping/keys.cu`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grouping {
    /// An element for each point.
    Elements,
    /// Each element's first point, and then the end of the last one's.
    Offsets,
    /// How many of its equal room each element uses.
    Counts,
}

pub(crate) fn check_num_points(num_points: usize) -> Result<()> {
    require!(num_points <= MAX_NUM_POINTS, "there are {num_points} points; the limit is {MAX_NUM_POINTS}");
    Ok(())
}
