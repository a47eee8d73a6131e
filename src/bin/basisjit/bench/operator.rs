//! The cases of fused operators, restrictions and vector operations.

use anyhow::Result;
use basisjit::{BuiltIn, Components, Direction, Operation, OperatorSpec, Quadrature, Scalar, Shape, Vectors};

use super::peers::{PeerBasis, Work};
use super::report::{Case, Timing};
use super::{Bench, bytes};
use crate::timing::seconds_per_call;
use crate::values::name_of;
use crate::workload::{CALLS, Call, Cube, GEOMETRIES, Map, random};

impl Bench<'_> {
    pub(super) fn operator<T: Scalar>(
        &self,
        operation: &Operation,
        spec: &OperatorSpec,
    ) -> Result<Vec<Case>> {
        let (cube, mut cases) = (Cube::new(&self.device, spec.shape(), self.sizes)?, Vec::new());
        let restriction = cube.restriction::<T>(&self.device)?;
        for &geometry in &self.sizes.geometry {
            let medium = cube.medium(spec, geometry)?;
            let operator = cube.operator(spec, &restriction, &medium)?;
            let (len, &Operation { update, layout, .. }) = (operator.num_unknowns(), operation);
            let bytes = bytes::<T>(update, len, len) + operator.kept_bytes();
            let alone = |seconds| Timing { bytes, seconds, peer: None };
            for &call in &self.sizes.call {
                let timing = match call {
                    Call::Apply => {
                        let (basis, num_elem) = (PeerBasis::Operator(spec, &cube, &medium), cube.num_elem);
                        let work = Work {
                            basis,
                            is_derivative: false,
                            direction: Direction::Forward,
                            update,
                            layout,
                            num_elem,
                        };
                        let work = (!self.sizes.asymmetric).then_some(work);
                        Timing { bytes, ..self.time(&Map::Operator(operator.clone()), update, len, work)? }
                    }
                    Call::Diagonal => {
                        alone(seconds_per_call(&self.device, || Ok(operator.diagonal().map(drop)?))?)
                    }
                    Call::Setup => alone(seconds_per_call(&self.device, || {
                        cube.operator(spec, &restriction, &medium).map(drop)
                    })?),
                };
                let mut case = self.on_cube(operation, &cube, timing);
                case.op = format!(
                    "{}_{}",
                    bake_off(spec, &cube).unwrap_or(&case.op),
                    name_of(&GEOMETRIES, geometry)
                );
                let changes = [
                    (call != Call::Apply, name_of(&CALLS, call)),
                    (self.sizes.deterministic, "deterministic"),
                    (self.sizes.asymmetric, "asymmetric"),
                    (self.sizes.gauss && spec.p == spec.q, "gauss"),
                ];
                cases.push(
                    changes
                        .into_iter()
                        .filter_map(|(is, name)| is.then_some(name))
                        .fold(case, Case::with_variant),
                );
            }
        }
        Ok(cases)
    }

    pub(super) fn restriction<T: Scalar>(&self, operation: &Operation) -> Result<Case> {
        let cube = Cube::new(&self.device, operation.shape, self.sizes)?;
        let restriction = cube
            .restriction::<T>(&self.device)?
            .with_comps(operation.shape.num_comp, operation.components)?;
        let (gather, global_len) =
            (restriction.with_layout(operation.layout).gather(), restriction.num_unknowns());
        let (map, input_len) = match operation.is_transposed_restriction() {
            true => (gather.transpose(), gather.output_len(global_len)?),
            false => (gather, global_len),
        };
        let timing = self.time_map(&map, operation.update, input_len, None)?;
        let bytes = timing.bytes + cube.offsets.len() * size_of::<i32>();
        Ok(self.on_cube(operation, &cube, Timing { bytes, ..timing }))
    }

    pub(super) fn vectors<T: Scalar>(&self, operation: &Operation) -> Result<Vec<Case>> {
        let (device, len) = (&self.device, self.num_elem(1));
        let (mut vectors, x, mut y) =
            (Vectors::new(device)?, random::<T>(device, len)?, random::<T>(device, len)?);
        let half = T::from_f64(0.5);
        let times = [
            ("axpby", 3, seconds_per_call(device, || Ok(vectors.axpby(half, &x, half, &mut y)?))?),
            ("dot", 2, seconds_per_call(device, || Ok(vectors.dot(&x, &y).map(drop)?))?),
        ];
        let case = |(name, passes, seconds): (&str, usize, f64)| {
            let timing = Timing { bytes: passes * len * size_of::<T>(), seconds, peer: None };
            let mut case = Case::new(operation, Shape { dim: 0, p: 0, q: 0, num_comp: 0 }, len, timing);
            name.clone_into(&mut case.op);
            case
        };
        Ok(times.map(case).into())
    }

    fn on_cube(&self, operation: &Operation, cube: &Cube, timing: Timing) -> Case {
        let case = Case::new(operation, cube.shape, cube.num_elem, timing)
            .with_modes(operation.layout, operation.update);
        let is_interleaved = operation.components == Components::Interleaved && cube.shape.num_comp > 1;
        let changes =
            [is_interleaved.then_some("interleaved"), self.sizes.renumbered.then_some("renumbered")];
        changes.into_iter().flatten().fold(case, Case::with_variant)
    }
}

/// Its name among CEED's bake-off problems, if it is one.
fn bake_off(spec: &OperatorSpec, cube: &Cube) -> Option<&'static str> {
    let names =
        match (spec.expression.built_in()?, spec.q == spec.p + 1, cube.quadrature == Quadrature::Lobatto) {
            (BuiltIn::Mass, true, _) => ["bp1", "bp2"],
            (BuiltIn::Diffusion, true, _) => ["bp3", "bp4"],
            (BuiltIn::Diffusion, _, true) => ["bp5", "bp6"],
            _ => return None,
        };
    [1, 3]
        .into_iter()
        .position(|num_comp| (3, num_comp) == (cube.shape.dim, cube.shape.num_comp))
        .map(|index| names[index])
}
