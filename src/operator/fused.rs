//! An operator, once it is built.

use std::fmt;
use std::sync::Arc;

use super::{OperatorBuilder, Restriction};
use crate::basis::TensorBasis;
use crate::device::{Arrays, Buffer, Call, Device, Dirichlet, OperatorKernel, Row, View, ViewMut};
use crate::error::{Result, require};
use crate::physics::{Counts, Expression, GeometryForm, Physics};
use crate::spec::{Direction, Integer, Scalar, Update, check_entries};

/// Takes a global vector u to the integrals of some [`Physics`] against every basis function, without a matrix.
///
/// On a GPU, gathering, the basis, the physics, the transposed basis and scattering are one kernel. It is built with
/// the operator, so an apply only queues work. Clones are cheap, and changing one leaves the others as they are.
#[derive(Clone)]
pub struct Operator<T> {
    /// In the default layout, and with the elements in the operator's own order.
    pub(super) restriction: Restriction<T>,
    pub(super) kernel: Arc<OperatorKernel<T>>,
    pub(super) dirichlet: Option<Arc<Dirichlet>>,
    pub(super) data: Arc<Buffer<T>>,
    pub(super) params: Vec<T>,
    /// What the caller gives, of which the expression may need less.
    pub(super) asked: Counts,
}

impl<T: Scalar> Operator<T> {
    /// The basis gives the field's functions and the quadrature, and the restriction its nodes and its device.
    pub fn builder<'a>(
        physics: impl Physics,
        basis: &TensorBasis<T>,
        restriction: &Restriction<T>,
    ) -> OperatorBuilder<'a, T> {
        OperatorBuilder::new(physics, basis, restriction)
    }

    /// output = operator(input).
    pub fn apply<'a>(&self, input: impl Into<View<'a, T>>, output: impl Into<ViewMut<'a, T>>) -> Result<()> {
        self.run(Update::Overwrite, input.into(), output.into())
    }

    /// output += operator(input).
    pub fn apply_add<'a>(
        &self,
        input: impl Into<View<'a, T>>,
        output: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        self.run(Update::Add, input.into(), output.into())
    }

    /// operator(input), in a new array. In a loop, [`apply`](Self::apply) spares the allocation.
    pub fn evaluate<'a>(&self, input: impl Into<View<'a, T>>) -> Result<Buffer<T>> {
        let mut output = self.device().zeros(self.num_unknowns())?;
        self.run(Update::Add, input.into(), output.view_mut()).map(|()| output)
    }

    /// The same operator with these Dirichlet unknowns, in place of any that it has. The physics reads them as 0, and the
    /// output has the input's values there: its rows and columns become the identity's.
    ///
    /// They are indices into a global vector, on the device or the host, in any order and with any repeats. The geometry
    /// is shared, so keeping both operators costs little.
    pub fn with_dirichlet<'a, I: Integer>(&self, unknowns: impl Into<View<'a, I>>) -> Result<Self> {
        let Restriction { device, shape, offsets, base, .. } = &self.restriction;
        let dirichlet = Dirichlet::new(device, (shape, offsets), (unknowns.into(), *base), T::PRECISION)?;
        Ok(Self { dirichlet: Some(Arc::new(dirichlet)), ..self.clone() })
    }

    /// Sets a global vector to 0 at its Dirichlet unknowns, as the residual needs that a correction is solved for.
    pub fn zero_dirichlet<'a>(&self, vector: impl Into<ViewMut<'a, T>>) -> Result<()> {
        let (vector, device) = (vector.into(), self.device());
        self.check_len("the vector", vector.len())?;
        self.dirichlet.as_ref().map_or(Ok(()), |fixed| fixed.constrain(device, Row::Constant(0.0), vector))
    }

    /// Changes the parameters, for the calls that follow. Nothing is compiled or queued. A graph keeps those that it was
    /// captured with.
    pub fn set_params(&mut self, params: &[T]) -> Result<()> {
        Self::checked_params(params, self.asked.params).map(|params| self.params = params)
    }

    /// Replaces the data at the points. With data on the device it only queues a copy, which captured graphs see too.
    ///
    /// If another operator shares the old data, as clones and the results of [`with_dirichlet`](Self::with_dirichlet) and
    /// [`on`](Self::on) do, that one keeps it. This one then waits for new memory, and its graphs must be captured again.
    pub fn set_data<'a>(&mut self, data: impl Into<View<'a, T>>) -> Result<()> {
        let (given, kernel, device) = (data.into(), &self.kernel, &self.restriction.device);
        kernel.check_data_len(given.len(), self.asked.data)?;
        if let Some(own) = Arc::get_mut(&mut self.data) {
            return kernel.arrange(device, given, own);
        }
        let mut own = kernel.room_for_data()?;
        // The room is cleared on the stream that the operator was built on.
        own.device().synchronize()?;
        kernel.arrange(device, given, &mut own).map(|()| self.data = Arc::new(own))
    }

    /// The same operator for use on another stream, which comes from [`Device::with_stream`].
    ///
    /// # Safety
    /// The caller must order [`set_data`](Self::set_data) with the work on other streams. So too for applies, if the
    /// operator is deterministic or its plan has scratch memory. That stream must have finished its work on the
    /// operator when any handle to it is dropped.
    pub unsafe fn on(&self, device: &Device) -> Result<Self> {
        // SAFETY: the caller promises more than this needs.
        Ok(Self { restriction: unsafe { self.restriction.on(device) }?, ..self.clone() })
    }

    /// The length of its vectors.
    pub fn num_unknowns(&self) -> usize {
        self.restriction.num_unknowns()
    }

    /// How it holds its mesh.
    pub fn geometry_form(&self) -> GeometryForm {
        self.kernel.form
    }

    /// Of the offsets, the geometry and the data, which an apply reads besides its vectors.
    pub fn kept_bytes(&self) -> usize {
        self.kernel.kept_bytes(&self.call())
    }

    /// Its physics, as traced.
    pub fn expression(&self) -> &Expression {
        &self.kernel.spec.expression
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.restriction.device
    }

    pub(super) fn checked_params(params: &[T], asked: usize) -> Result<Vec<T>> {
        require!(params.len() == asked, "there are {} parameters; the physics reads {asked}", params.len());
        check_entries::<T>("params", params.iter().map(|&param| param.into()).enumerate())?;
        Ok([params, &[T::default()]].concat())
    }

    pub(super) fn call(&self) -> Call<'_, T> {
        let Restriction { device, shape, offsets, .. } = &self.restriction;
        Call {
            device,
            shape,
            offsets,
            dirichlet: self.dirichlet.as_deref(),
            data: &self.data,
            params: &self.params,
        }
    }

    fn check_len(&self, role: &str, len: usize) -> Result<()> {
        let (needed, shape) = (self.num_unknowns(), &self.restriction.shape);
        require!(
            len == needed,
            "{role} has {len} values; {} needs {needed}",
            shape.describe(Direction::Forward).0
        );
        Ok(())
    }

    fn run(&self, update: Update, input: View<'_, T>, output: ViewMut<'_, T>) -> Result<()> {
        self.check_len("input", input.len())?;
        self.check_len("output", output.len())?;
        self.kernel.apply(&self.call(), update, Arrays::new(self.device(), input, output)?)
    }
}

impl<T: Scalar> fmt::Debug for Operator<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let OperatorKernel { spec, form, .. } = &*self.kernel;
        write!(
            f,
            "Operator({}, {}, {:?}, {form:?}, {:?})",
            spec.expression.label(),
            T::PRECISION,
            spec.shape(),
            self.device()
        )
    }
}
