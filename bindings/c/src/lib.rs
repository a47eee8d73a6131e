//! The C interface. `include/basisjit.h` and the Fortran interfaces are generated from it, by `tests/generated`.
//!
//! Every function has the safety conditions that the top of that header states.

#![allow(non_camel_case_types, reason = "the types have their C names")]
#![allow(
    unsafe_op_in_unsafe_fn,
    clippy::missing_safety_doc,
    reason = "all functions have the same conditions"
)]

// The header has this order, which the gaps keep rustfmt from changing.
mod arguments;
mod array;
mod status;

mod device;
mod handle;

mod basis;
mod map;
mod points;

mod locate;
mod remap;

mod operator;

mod kernels;
