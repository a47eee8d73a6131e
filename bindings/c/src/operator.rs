//! Restrictions and the built-in operators.

use std::ffi::{c_int, c_void};

use basisjit::{BuiltIn, Components};
use basisjit_erased::{Operator, OperatorInputs, Restriction};

use crate::arguments::choice;
use crate::array::{basisjit_array, precision_of};
use crate::basis::{basisjit_basis, layout_of};
use crate::device::basisjit_device;
use crate::handle::{Opaque, create, object, object_mut};
use crate::map::{basisjit_map, update_of};
use crate::status::{basisjit_status, guard};

/// Which global node each node of each element is.
pub struct basisjit_restriction;

impl Opaque for basisjit_restriction {
    type Object = Restriction;
}

/// A matrix-free operator from one global vector to another.
pub struct basisjit_operator;

impl Opaque for basisjit_operator {
    type Object = Operator;
}

/// The order of a global vector.
#[repr(C)]
pub enum basisjit_components {
    /// `[comp][node]`.
    Blocked,
    /// `[node][comp]`.
    Interleaved,
}

/// An operator's integrand.
#[repr(C)]
pub enum basisjit_physics {
    /// v u.
    Mass,
    /// grad v . grad u.
    Diffusion,
    /// The same times one field of data.
    VariableDiffusion,
    /// a grad v . grad u + b v u, with the parameters a and b.
    Helmholtz,
    /// Linear and isotropic, with Lame's parameters lambda and mu.
    Elasticity,
}

/// All zero gives the defaults.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct basisjit_operator_options {
    /// On the host.
    pub params: basisjit_array,
    /// `[field][elem][point]`. It is copied, from the device or the host.
    pub data: basisjit_array,
    /// Every apply on a GPU gives the same bits, at some cost in speed.
    pub deterministic: bool,
}

/// `offsets` is `[elem][node]`, with `elem_nodes` numbers of global nodes for each element. It is copied, from the device or the
/// host. `components` is a `basisjit_components`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_restriction_new(
    device: *const basisjit_device,
    precision: c_int,
    elem_nodes: c_int,
    num_nodes: c_int,
    num_comp: c_int,
    components: c_int,
    offsets: basisjit_array,
    result: *mut *mut basisjit_restriction,
) -> basisjit_status {
    create(result, || {
        let components = choice!("components", components, basisjit_components {
            Blocked => Components::Blocked,
            Interleaved => Components::Interleaved,
        })?;
        let counts = [elem_nodes, num_nodes, num_comp].map(i64::from);
        Restriction::new(
            object("device", device)?,
            precision_of(precision)?,
            counts,
            components,
            offsets.get()?,
        )
    })
}

/// The map from a global vector to nodal values in a `basisjit_layout`. Its transpose sums at each global node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_restriction_gather(
    restriction: *const basisjit_restriction,
    layout: c_int,
    result: *mut *mut basisjit_map,
) -> basisjit_status {
    create(result, || Ok(object("restriction", restriction)?.gather(layout_of(layout)?)))
}

/// `physics` is a `basisjit_physics`. `basis` gives the field's functions and the quadrature. `mesh` is a Lagrange basis with a
/// component for each coordinate, and its nodal values are on the device or the host. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_operator_new(
    physics: c_int,
    basis: *const basisjit_basis,
    restriction: *const basisjit_restriction,
    mesh: *const basisjit_basis,
    node_coords: basisjit_array,
    options: *const basisjit_operator_options,
    result: *mut *mut basisjit_operator,
) -> basisjit_status {
    create(result, || {
        let given = options.as_ref().copied().unwrap_or_default();
        let inputs = OperatorInputs {
            physics: choice!("physics", physics, basisjit_physics {
                Mass => BuiltIn::Mass,
                Diffusion => BuiltIn::Diffusion,
                VariableDiffusion => BuiltIn::VariableDiffusion,
                Helmholtz => BuiltIn::Helmholtz,
                Elasticity => BuiltIn::Elasticity,
            })?,
            basis: object("basis", basis)?,
            mesh: object("mesh", mesh)?,
            node_coords: node_coords.get()?,
            params: given.params.optional()?,
            data: given.data.optional()?,
            is_deterministic: given.deterministic,
        };
        Operator::new(object("restriction", restriction)?, inputs)
    })
}

/// As `basisjit_map_apply`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_operator_apply(
    op: *const basisjit_operator,
    update: c_int,
    input: basisjit_array,
    output: basisjit_array,
) -> basisjit_status {
    guard(|| object("op", op)?.apply(update_of(update)?, input.get()?, output.get()?))
}

/// As `basisjit_map_apply_on`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_operator_apply_on(
    op: *const basisjit_operator,
    stream: *mut c_void,
    update: c_int,
    input: basisjit_array,
    output: basisjit_array,
) -> basisjit_status {
    guard(|| object("op", op)?.apply_on(stream, update_of(update)?, input.get()?, output.get()?))
}

/// The operator whose rows and columns at these indices are the identity's, in place of any that `op` has. It shares the
/// geometry, but not later changes of parameters or data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_operator_with_dirichlet(
    op: *const basisjit_operator,
    unknowns: basisjit_array,
    result: *mut *mut basisjit_operator,
) -> basisjit_status {
    create(result, || object("op", op)?.with_dirichlet(unknowns.get()?))
}

/// Sets a global vector to 0 at its Dirichlet unknowns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_operator_zero_dirichlet(
    op: *const basisjit_operator,
    vector: basisjit_array,
) -> basisjit_status {
    guard(|| object("op", op)?.zero_dirichlet(vector.get()?))
}

/// Replaces its parameters by these, which are on the host. It compiles nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_operator_set_params(
    op: *mut basisjit_operator,
    params: basisjit_array,
) -> basisjit_status {
    guard(|| object_mut("op", op)?.set_params(params.get()?))
}

/// Replaces its data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_operator_set_data(
    op: *mut basisjit_operator,
    data: basisjit_array,
) -> basisjit_status {
    guard(|| object_mut("op", op)?.set_data(data.get()?))
}

/// Writes the diagonal of its matrix, with 1 at Dirichlet unknowns, on the device or the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_operator_diagonal(
    op: *const basisjit_operator,
    output: basisjit_array,
) -> basisjit_status {
    guard(|| object("op", op)?.diagonal(output.get()?))
}
