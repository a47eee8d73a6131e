//! Restrictions and the built-in operators.

use std::ffi::c_void;

use basisjit::{BuiltIn, Components, Layout, Precision, Result, Scalar, Update};

use crate::array::{Held, with_integer};
use crate::basis::Family;
use crate::typed::{derive_each, each, make, typed};
use crate::{Array, Basis, Device, Map, count};

/// A [`basisjit::Restriction`].
pub struct Restriction {
    device: Device,
    typed: typed!(basisjit::Restriction),
}

/// A [`basisjit::Operator`].
pub struct Operator {
    device: Device,
    typed: typed!(basisjit::Operator),
}

/// What a [`basisjit::OperatorBuilder`] takes.
#[derive(Clone, Copy)]
#[expect(missing_docs, reason = "they are the names of its arguments")]
pub struct OperatorInputs<'a> {
    pub physics: BuiltIn,
    pub basis: &'a Basis,
    pub mesh: &'a Basis,
    pub node_coords: Array,
    pub params: Option<Array>,
    pub data: Option<Array>,
    pub is_deterministic: bool,
}

impl Restriction {
    /// See [`basisjit::Restriction::new`] and [`with_comps`](basisjit::Restriction::with_comps).
    pub fn new(
        device: &Device,
        precision: Precision,
        [elem_nodes, num_nodes, num_comp]: [i64; 3],
        components: Components,
        offsets: Array,
    ) -> Result<Self> {
        let (elem_nodes, num_nodes) = (count("elem_nodes", elem_nodes)?, count("num_nodes", num_nodes)?);
        let typed = make!(precision, with_integer!("offsets", offsets, I => {
            let new = if device.is_one_based { basisjit::Restriction::one_based } else { basisjit::Restriction::new };
            new(&device.inner, elem_nodes, num_nodes, offsets.view::<I>("offsets", device)?)
        })?.with_comps(count("NUM_COMP", num_comp)?, components)?);
        Ok(Self { device: device.clone(), typed })
    }

    /// The map to nodal values in this layout.
    pub fn gather(&self, layout: Layout) -> Map {
        Map::bound_to(
            &self.device,
            derive_each!(&self.typed, restriction => restriction.with_layout(layout).gather()),
        )
    }
}

impl Operator {
    /// It has the restriction's device and precision.
    pub fn new(restriction: &Restriction, inputs: OperatorInputs) -> Result<Self> {
        let device = restriction.device.clone();
        let typed = derive_each!(&restriction.typed, restriction => inputs.build(&device, restriction)?);
        Ok(Self { device, typed })
    }

    /// On its own stream.
    pub fn apply(&self, update: Update, input: Array, output: Array) -> Result<()> {
        each!(&self.typed, operator => {
            let (input, output) = (input.view("input", &self.device)?, output.view_mut("output", &self.device)?);
            match update {
                Update::Overwrite => operator.apply(input, output),
                Update::Add => operator.apply_add(input, output),
            }
        })
    }

    /// In order with the caller's stream.
    ///
    /// # Safety
    /// `stream` is null or a stream.
    pub unsafe fn apply_on(
        &self,
        stream: *mut c_void,
        update: Update,
        input: Array,
        output: Array,
    ) -> Result<()> {
        // SAFETY: the handle ends with the call.
        let caller = unsafe { self.device.with_stream(stream) }?;
        self.device.in_order_with(&caller, || self.apply(update, input, output))
    }

    /// See [`basisjit::Operator::with_dirichlet`].
    pub fn with_dirichlet(&self, unknowns: Array) -> Result<Self> {
        let device = self.device.clone();
        let typed = derive_each!(&self.typed, operator => with_integer!("the unknowns", unknowns, I => {
            operator.with_dirichlet(unknowns.view::<I>("the unknowns", &device)?)
        })?);
        Ok(Self { device, typed })
    }

    /// See [`basisjit::Operator::zero_dirichlet`].
    pub fn zero_dirichlet(&self, vector: Array) -> Result<()> {
        each!(&self.typed, operator => operator.zero_dirichlet(vector.view_mut("the vector", &self.device)?))
    }

    /// See [`basisjit::Operator::set_params`].
    pub fn set_params(&mut self, params: Array) -> Result<()> {
        each!(&mut self.typed, operator => operator.set_params(&rounded(params)?))
    }

    /// See [`basisjit::Operator::set_data`].
    pub fn set_data(&mut self, data: Array) -> Result<()> {
        each!(&mut self.typed, operator => operator.set_data(data.view("data", &self.device)?))
    }

    /// Writes what [`basisjit::Operator::diagonal`] gives.
    pub fn diagonal(&self, output: Array) -> Result<()> {
        each!(&self.typed, operator => self.device.inner.copy(&operator.diagonal()?, output.view_mut("output", &self.device)?))
    }
}

impl OperatorInputs<'_> {
    fn build<T: Scalar + Held>(
        self,
        device: &Device,
        restriction: &basisjit::Restriction<T>,
    ) -> Result<basisjit::Operator<T>> {
        let [basis, mesh] = [("the basis", self.basis), ("the mesh's basis", self.mesh)]
            .map(|(role, basis)| basis.typed.get::<Family<T>>(role)?.tensor(role));
        let mut builder = basisjit::Operator::builder(self.physics, basis?, restriction);
        if let Some(params) = self.params {
            builder = builder.params(&rounded(params)?);
        }
        if let Some(data) = self.data {
            builder = builder.data(data.view::<T>("data", device)?);
        }
        if self.is_deterministic {
            builder = builder.deterministic();
        }
        builder.build(mesh?, self.node_coords.view::<T>("node_coords", device)?)
    }
}

fn rounded<T: Scalar>(params: Array) -> Result<Vec<T>> {
    Ok(params.to_vec("params")?.into_iter().map(T::from_f64).collect())
}
