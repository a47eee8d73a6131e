//! The choices that an operator is made with.

use std::fmt;
use std::sync::Arc;

use super::{Operator, Restriction};
use crate::basis::{TensorBasis, missing};
use crate::device::{Compiled, OperatorKernel, Survey, View};
use crate::error::{Error, Result, require};
use crate::math::lagrange_tables;
use crate::physics::{Counts, Expression, GeometryForm, Physics};
use crate::spec::{
    Layout, MeshNodes, OperatorSpec, OperatorTables, Scalar, Shape, TensorTables, check_entries,
    check_geometry_comps, check_list,
};

/// Takes options, and then makes an [`Operator`] from the mesh's coordinates.
#[must_use]
pub struct OperatorBuilder<'a, T> {
    basis: TensorBasis<T>,
    restriction: Restriction<T>,
    /// With the inputs that the physics asks for.
    traced: Result<(Expression, Counts)>,
    compiled: Compiled<T>,
    data: Option<View<'a, T>>,
    params: Vec<T>,
    is_deterministic: bool,
    least_form: GeometryForm,
}

impl<'a, T: Scalar> OperatorBuilder<'a, T> {
    pub(super) fn new(physics: impl Physics, basis: &TensorBasis<T>, restriction: &Restriction<T>) -> Self {
        let Shape { dim, num_comp, .. } = basis.shape();
        Self {
            basis: basis.clone(),
            restriction: restriction.with_layout(Layout::CompMajor),
            traced: Expression::trace_and_count(&physics, dim, num_comp),
            compiled: Compiled::new(physics, dim),
            data: None,
            params: Vec::new(),
            is_deterministic: false,
            least_form: GeometryForm::Affine,
        }
    }

    /// The fields that the physics reads at the points, as `[field][elem][point]`, on the device or the host. They are copied.
    pub fn data(self, data: impl Into<View<'a, T>>) -> Self {
        Self { data: Some(data.into()), ..self }
    }

    /// The parameters that the physics reads.
    pub fn params(self, params: &[T]) -> Self {
        Self { params: params.to_vec(), ..self }
    }

    /// Makes every apply give the same bits. A GPU then writes the elements' results and sums them in a second kernel,
    /// in place of adding them by atomics.
    pub fn deterministic(self) -> Self {
        Self { is_deterministic: true, ..self }
    }

    /// Uses at least this form of geometry, even if a cheaper one is exact.
    pub fn geometry_form(self, least: GeometryForm) -> Self {
        Self { least_form: least, ..self }
    }

    /// `mesh` is a Lagrange basis with a component for each coordinate, of any order; its own quadrature is ignored. The
    /// coordinates are its nodal values, on the device or the host. They are not kept.
    pub fn build<'b>(
        self,
        mesh: &TensorBasis<T>,
        node_coords: impl Into<View<'b, T>>,
    ) -> Result<Operator<T>> {
        let (Self { basis, restriction, .. }, (expression, asked)) = (&self, self.traced.clone()?);
        let (device, Shape { dim, p, q, .. }) = (&restriction.device, basis.shape());
        self.check_sizes(mesh)?;
        let params = Operator::checked_params(&self.params, asked.params)?;
        let (components, precision) = (restriction.shape.components, T::PRECISION);
        let spec = OperatorSpec { expression, p, q, components, precision }.canonical();
        let (points, weights) = self.quadrature(&spec)?;

        let nodes = mesh.nodes().ok_or_else(|| {
            Error::InvalidArgument(
                "the mesh's basis has no nodes; make it with `TensorBasis::lagrange`".to_owned(),
            )
        })?;
        let ((interp, grad), (nodes, middle)) = (lagrange_tables(nodes, points), MeshNodes::new(nodes));
        check_entries::<T>("the mesh's table of derivatives", grad.values().iter().copied().enumerate())?;
        let coords = (node_coords.into(), mesh.layout());
        let mut survey = Survey::new(
            device,
            &spec,
            (nodes, TensorTables { interp, grad }),
            coords,
            restriction.num_elem(),
        )?;
        let offsets = survey.order_elems(&restriction.shape, &restriction.offsets)?;
        let restriction = restriction.with_offsets(offsets);
        let form = match survey.form.max(self.least_form) {
            GeometryForm::Trilinear if dim == 1 => GeometryForm::Affine,
            form => form,
        };
        let tables = OperatorTables {
            matrices: basis.tables().matrices(basis.shape()),
            points: points.iter().map(|point| point - middle).collect(),
            weights: weights.to_vec(),
        };
        let mut kernel = OperatorKernel::new(&survey, form, tables, self.compiled.clone())?;
        kernel.prepare_sums(&restriction.shape, &restriction.offsets, self.is_deterministic)?;

        let (data, kernel) = (Arc::new(kernel.room_for_data()?), Arc::new(kernel));
        let mut operator = Operator { restriction, kernel, dirichlet: None, data, params, asked };
        operator.set_data(self.data.unwrap_or((&[]).into()))?;
        device.synchronize().map(|()| operator)
    }

    fn check_sizes(&self, mesh: &TensorBasis<T>) -> Result<()> {
        let (own, of_mesh, offsets) = (self.basis.shape(), mesh.shape(), self.restriction.shape);
        require!(
            (own.num_nodes(), own.num_comp) == (offsets.elem_nodes, offsets.num_comp),
            "the basis has {} nodes and {} components; the restriction has {} and {}",
            own.num_nodes(),
            own.num_comp,
            offsets.elem_nodes,
            offsets.num_comp
        );
        require!(of_mesh.dim == own.dim, "the mesh's basis is {}D; the field's is {}D", of_mesh.dim, own.dim);
        require!(
            of_mesh.p > 1,
            "the mesh's basis has P = 1; an element needs at least 2 nodes along each direction"
        );
        check_geometry_comps(of_mesh.dim, of_mesh.num_comp)
    }

    /// The points and the weights, once it is known that the basis has all tables that are needed.
    fn quadrature(&self, spec: &OperatorSpec) -> Result<(&[f64], &[f64])> {
        let tables = self.basis.tables();
        if spec.expression.traits().has_gradients() && tables.grad.is_none() {
            return Err(missing("grad", "Tables::with_grad"));
        }
        let points = tables.points.as_ref().ok_or_else(|| missing("points", "Tables::with_points"))?;
        check_list("points", points, "Q", spec.q)?;
        Ok((points, tables.weights.as_ref().ok_or_else(|| missing("weights", "Tables::with_weights"))?))
    }
}

impl<T: Scalar> fmt::Debug for OperatorBuilder<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "OperatorBuilder({:?}, {:?})", self.basis, self.restriction)
    }
}
