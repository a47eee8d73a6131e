//! Tensor and non-tensor bases.

use std::ffi::c_int;

use basisjit::{Cell, DenseTables, Layout, Nodes, Quadrature, Result, Space, Tables};
use basisjit_erased::{Array, Basis, Evaluation, Rule, Sizes, Table, Type, invalid};

use crate::arguments::{answer, choice};
use crate::array::{basisjit_array, precision_of};
use crate::device::basisjit_device;
use crate::handle::{Opaque, create, object};
use crate::map::basisjit_map;
use crate::status::{basisjit_status, guard};

/// A tensor or non-tensor basis. Making one compiles nothing.
pub struct basisjit_basis;

impl Opaque for basisjit_basis {
    type Object = Basis;
}

/// The built-in nodes of a tensor basis, which ascend in [-1, 1].
#[repr(C)]
pub enum basisjit_nodes {
    Lobatto,
    Gauss,
    ChebyshevLobatto,
    ChebyshevGauss,
    Uniform,
}

/// Its built-in quadrature.
#[repr(C)]
pub enum basisjit_quadrature {
    Gauss,
    Lobatto,
}

/// The space of a non-tensor basis.
#[repr(C)]
pub enum basisjit_space {
    /// Its built-in element is Lagrange's.
    H1,
    /// Raviart-Thomas.
    Hdiv,
    /// Nedelec, of the first kind.
    Hcurl,
}

/// The cell of a built-in element.
#[repr(C)]
pub enum basisjit_cell {
    Triangle,
    Tetrahedron,
    Prism,
}

/// The order of nodal values, with the last index fastest.
#[repr(C)]
pub enum basisjit_layout {
    /// `[comp][elem][node]`, the default.
    CompMajor,
    /// `[elem][comp][node]`.
    ElemMajor,
}

/// What a map gives, as `[dir][comp][elem][point]` at quadrature points and `[dir][comp][point]` at arbitrary ones.
#[repr(C)]
pub enum basisjit_eval {
    Interp,
    Grad,
    /// The values and then the derivatives; only at arbitrary points.
    InterpGrad,
    /// Only in H(div).
    Div,
    /// Only in H(curl).
    Curl,
}

/// A basis's tables. Those of a tensor basis are for one direction.
#[repr(C)]
pub enum basisjit_table {
    /// `[q_comp][Q][P]`.
    Interp,
    /// Likewise.
    Derivative,
    /// `[dim][node]`.
    Nodes,
    /// `[dim][point]`.
    Points,
    Weights,
}

/// In a tensor basis P and Q count along one direction, and in any other all of an element's unknowns and points.
#[repr(C)]
pub struct basisjit_sizes {
    pub dim: c_int,
    pub p: c_int,
    pub q: c_int,
    pub num_comp: c_int,
}

/// A tensor basis of Lagrange polynomials, by a `basisjit_nodes` and a `basisjit_quadrature`. Its degree is P - 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_basis_lagrange(
    device: *const basisjit_device,
    precision: c_int,
    dim: c_int,
    p: c_int,
    q: c_int,
    num_comp: c_int,
    nodes: c_int,
    quadrature: c_int,
    result: *mut *mut basisjit_basis,
) -> basisjit_status {
    create(result, || {
        let nodes = choice!("nodes", nodes, basisjit_nodes {
            Lobatto => Nodes::Lobatto,
            Gauss => Nodes::Gauss,
            ChebyshevLobatto => Nodes::ChebyshevLobatto,
            ChebyshevGauss => Nodes::ChebyshevGauss,
            Uniform => Nodes::Uniform,
        })?;
        let quadrature = choice!("quadrature", quadrature, basisjit_quadrature {
            Gauss => Quadrature::Gauss,
            Lobatto => Quadrature::Lobatto,
        })?;
        Basis::lagrange(
            object("device", device)?,
            precision_of(precision)?,
            sizes(dim, p, q, num_comp),
            nodes,
            quadrature,
        )
    })
}

/// The same for the caller's P nodes, and Q points and weights, all on the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_basis_custom_lagrange(
    device: *const basisjit_device,
    precision: c_int,
    dim: c_int,
    p: c_int,
    q: c_int,
    num_comp: c_int,
    nodes: basisjit_array,
    points: basisjit_array,
    weights: basisjit_array,
    result: *mut *mut basisjit_basis,
) -> basisjit_status {
    create(result, || {
        let nodes = Nodes::Custom(nodes.table("nodes")?);
        let quadrature =
            Quadrature::Custom { points: points.table("points")?, weights: weights.table("weights")? };
        Basis::lagrange(
            object("device", device)?,
            precision_of(precision)?,
            sizes(dim, p, q, num_comp),
            nodes,
            quadrature,
        )
    })
}

/// Any tensor basis, from its 1D tables on the host. `interp` and `grad` are `[Q][P]`. All but `interp` are optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_basis_tensor(
    device: *const basisjit_device,
    precision: c_int,
    dim: c_int,
    p: c_int,
    q: c_int,
    num_comp: c_int,
    interp: basisjit_array,
    grad: basisjit_array,
    points: basisjit_array,
    weights: basisjit_array,
    result: *mut *mut basisjit_basis,
) -> basisjit_status {
    create(result, || {
        let mut tables = Tables::new(interp.table("interp")?);
        tables.grad = grad.optional_table("grad")?;
        tables.points = points.optional_table("points")?;
        tables.weights = weights.optional_table("weights")?;
        Basis::tensor(object("device", device)?, precision_of(precision)?, sizes(dim, p, q, num_comp), tables)
    })
}

/// Any non-tensor basis in a `basisjit_space`, from `[q_comp][Q][P]` tables on the host. All but `interp` are optional.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_basis_dense(
    device: *const basisjit_device,
    precision: c_int,
    space: c_int,
    dim: c_int,
    p: c_int,
    q: c_int,
    num_comp: c_int,
    interp: basisjit_array,
    derivative: basisjit_array,
    weights: basisjit_array,
    result: *mut *mut basisjit_basis,
) -> basisjit_status {
    create(result, || {
        let mut tables = DenseTables::new(space_of(space)?, interp.table("interp")?);
        tables.derivative = derivative.optional_table("derivative")?;
        tables.weights = weights.optional_table("weights")?;
        Basis::dense(object("device", device)?, precision_of(precision)?, sizes(dim, p, q, num_comp), tables)
    })
}

/// The built-in element of a `basisjit_space` on a `basisjit_cell`, with a quadrature that is exact to `quadrature_degree`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_basis_element(
    device: *const basisjit_device,
    precision: c_int,
    space: c_int,
    cell: c_int,
    degree: c_int,
    quadrature_degree: c_int,
    num_comp: c_int,
    result: *mut *mut basisjit_basis,
) -> basisjit_status {
    create(result, || {
        let (element, rule) = (element(space, cell, degree)?, Rule::Degree(quadrature_degree.into()));
        Basis::element(object("device", device)?, precision_of(precision)?, element, rule, num_comp.into())
    })
}

/// The same at the caller's `[dim][point]` points, with optional weights, both on the host.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_basis_custom_element(
    device: *const basisjit_device,
    precision: c_int,
    space: c_int,
    cell: c_int,
    degree: c_int,
    points: basisjit_array,
    weights: basisjit_array,
    num_comp: c_int,
    result: *mut *mut basisjit_basis,
) -> basisjit_status {
    create(result, || {
        let element = element(space, cell, degree)?;
        let rule = Rule::Points(points.table("points")?, weights.optional_table("weights")?);
        Basis::element(object("device", device)?, precision_of(precision)?, element, rule, num_comp.into())
    })
}

/// The same basis for nodal values in a `basisjit_layout`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_basis_with_layout(
    basis: *const basisjit_basis,
    layout: c_int,
    result: *mut *mut basisjit_basis,
) -> basisjit_status {
    create(result, || Ok(object("basis", basis)?.with_layout(layout_of(layout)?)))
}

/// The same non-tensor basis for arrays whose `node` and `point` axes have so many places.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_basis_with_leading_dims(
    basis: *const basisjit_basis,
    at_nodes: c_int,
    at_points: c_int,
    result: *mut *mut basisjit_basis,
) -> basisjit_status {
    create(result, || object("basis", basis)?.with_leading_dims(at_nodes.into(), at_points.into()))
}

/// Tells its sizes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_basis_sizes(
    basis: *const basisjit_basis,
    result: *mut basisjit_sizes,
) -> basisjit_status {
    guard(|| {
        let Sizes { dim, p, q, num_comp } = object("basis", basis)?.sizes();
        let [dim, p, q, num_comp] = [dim, p, q, num_comp].map(|size| size as c_int);
        answer(result, basisjit_sizes { dim, p, q, num_comp })
    })
}

/// A `basisjit_table`, as doubles on the host. They may be read until the basis is freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_basis_table(
    basis: *const basisjit_basis,
    table: c_int,
    result: *mut basisjit_array,
) -> basisjit_status {
    guard(|| {
        let table = choice!("table", table, basisjit_table {
            Interp => Table::Interp,
            Derivative => Table::Derivative,
            Nodes => Table::Nodes,
            Points => Table::Points,
            Weights => Table::Weights,
        })?;
        let values = object("basis", basis)?
            .table(table)
            .ok_or_else(|| invalid(format!("the basis has no table {table:?}")))?;
        let array = Array::new(values.as_ptr().cast_mut().cast(), values.len(), Type::F64, false);
        answer(result, basisjit_array::of(array))
    })
}

/// The map of a `basisjit_eval` at its quadrature points. The number of elements follows from the arrays of each call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_basis_map(
    basis: *const basisjit_basis,
    eval: c_int,
    result: *mut *mut basisjit_map,
) -> basisjit_status {
    create(result, || object("basis", basis)?.map(evaluation(eval)?))
}

/// Fills `output`, which is `[elem][point]`, with the reference cell's quadrature weights.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn basisjit_basis_weights(
    basis: *const basisjit_basis,
    output: basisjit_array,
) -> basisjit_status {
    guard(|| object("basis", basis)?.weights(output.get()?))
}

pub(crate) fn evaluation(eval: c_int) -> Result<Evaluation> {
    choice!("eval", eval, basisjit_eval {
        Interp => Evaluation::Interp,
        Grad => Evaluation::Grad,
        InterpGrad => Evaluation::InterpGrad,
        Div => Evaluation::Div,
        Curl => Evaluation::Curl,
    })
}

pub(crate) fn layout_of(layout: c_int) -> Result<Layout> {
    choice!("layout", layout, basisjit_layout { CompMajor => Layout::CompMajor, ElemMajor => Layout::ElemMajor })
}

fn sizes(dim: c_int, p: c_int, q: c_int, num_comp: c_int) -> Sizes {
    Sizes { dim: dim.into(), p: p.into(), q: q.into(), num_comp: num_comp.into() }
}

fn space_of(space: c_int) -> Result<Space> {
    choice!("space", space, basisjit_space { H1 => Space::H1, Hdiv => Space::HDiv, Hcurl => Space::HCurl })
}

fn element(space: c_int, cell: c_int, degree: c_int) -> Result<(Space, Cell, i64)> {
    let cell = choice!("cell", cell, basisjit_cell {
        Triangle => Cell::Triangle,
        Tetrahedron => Cell::Tetrahedron,
        Prism => Cell::Prism,
    })?;
    Ok((space_of(space)?, cell, degree.into()))
}
