//! One object in either precision.

use std::any::Any;

use basisjit::Result;

use crate::invalid;

pub(crate) enum Typed<Double, Single> {
    F64(Double),
    F32(Single),
}

/// The type that holds `$object<f64>` or `$object<f32>`.
macro_rules! typed {
    ($($object:ident)::+) => { $crate::typed::Typed<$($object)::+<f64>, $($object)::+<f32>> };
}

/// Evaluates the body for whichever it holds.
macro_rules! each {
    ($typed:expr, $object:ident => $body:expr) => {
        match $typed {
            $crate::typed::Typed::F64($object) => $body,
            $crate::typed::Typed::F32($object) => $body,
        }
    };
}

/// The same for a body that makes another object of that precision.
macro_rules! derive_each {
    ($typed:expr, $object:ident => $body:expr) => {
        match $typed {
            $crate::typed::Typed::F64($object) => $crate::typed::Typed::F64($body),
            $crate::typed::Typed::F32($object) => $crate::typed::Typed::F32($body),
        }
    };
}

/// Makes an object of this precision.
macro_rules! make {
    ($precision:expr, $body:expr) => {
        match $precision {
            basisjit::Precision::F64 => $crate::typed::Typed::F64($body),
            basisjit::Precision::F32 => $crate::typed::Typed::F32($body),
        }
    };
}

pub(crate) use {derive_each, each, make, typed};

impl<Double: Any, Single: Any> Typed<Double, Single> {
    /// For an argument, which must have the precision of the call.
    pub fn get<Wanted: Any>(&self, role: &str) -> Result<&Wanted> {
        let mismatch = self.mismatch(role);
        each!(self, object => (object as &dyn Any).downcast_ref()).ok_or_else(mismatch)
    }

    pub fn get_mut<Wanted: Any>(&mut self, role: &str) -> Result<&mut Wanted> {
        let mismatch = self.mismatch(role);
        each!(self, object => (object as &mut dyn Any).downcast_mut()).ok_or_else(mismatch)
    }

    fn mismatch<'a>(&self, role: &'a str) -> impl FnOnce() -> basisjit::Error + use<'a, Double, Single> {
        let (own, wanted) = if matches!(self, Self::F64(_)) { ("f64", "f32") } else { ("f32", "f64") };
        move || invalid(format!("the precision of {role} is {own}; the call's is {wanted}"))
    }
}
