//! The cases of locating points.

use std::hint::black_box;

use anyhow::{Context, Result, ensure};
use basisjit::{Device, KernelSpec, LocateSpec, Locator, Operation, Precision, Scalar, Shape, Status};

use super::Bench;
use super::report::{Case, Peer, Timing};
use crate::timing::seconds_per_call;
use crate::values::name_of;
use crate::workload::{MESHES, Mesh, MeshKind, check_agreement, tensor_basis};

/// Between a point, and where its element and reference coordinates lead.
const TOLERANCES: [f64; 2] = [1e-12, 2e-5];

impl Bench<'_> {
    pub(super) fn locate<T: Scalar>(&self, operation: &Operation) -> Result<Vec<Case>> {
        self.sizes.mesh.iter().map(|&kind| self.locate_in::<T>(operation, kind)).collect()
    }

    fn locate_in<T: Scalar>(&self, operation: &Operation, kind: MeshKind) -> Result<Case> {
        let (device, &Operation { shape, precision, .. }) = (&self.device, operation);
        let mesh =
            Mesh::<T>::new(device, &LocateSpec { dim: shape.dim, p: shape.p, precision }, self.sizes, kind)?;
        let Mesh { num_elem, num_points, ref basis, ref node_coords, ref points, ref moved_points, gap } =
            mesh;
        let mut locator = Locator::new(basis, node_coords)?;
        let mut found = locator.find(points)?;
        // Rounding may swallow the gap.
        let is_lost =
            |status: &Status| *status != Status::Inside && (*status != Status::Border || gap == 0.0);
        let lost = found.statuses()?.into_iter().filter(is_lost).count();
        ensure!(lost == 0, "{lost} of the points were not found where they are");
        let back = basis.at(&found).interp()?.evaluate(node_coords)?.to_vec()?;
        check_agreement(&points.to_vec()?, &back, TOLERANCES.map(|tolerance| tolerance + gap))
            .context("a point does not map back")?;

        let (mesh_bytes, points_bytes) = (node_coords.len() * size_of::<T>(), points.len() * size_of::<T>());
        let found_bytes =
            mesh_bytes + 2 * points_bytes + num_points * (2 * size_of::<i32>() + size_of::<T>());
        let time = |bytes, call: &mut dyn FnMut() -> basisjit::Result<()>| -> Result<_> {
            Ok(Timing { bytes, seconds: seconds_per_call(device, || Ok(call()?))?, peer: None })
        };
        let (name, mut turns) = (operation.name(), [moved_points, points].into_iter().cycle());
        let mut timing = match (name.as_str(), operation.spec()) {
            (_, KernelSpec::Points(spec)) => {
                let field = tensor_basis::<T>(device, shape)?.with_layout(spec.layout);
                let len = num_elem * shape.num_comp * shape.num_nodes();
                let timing = self.time_map(&field.at(&found).interp()?, spec.update, len, None)?;
                Timing { bytes: timing.bytes + points_bytes, ..timing }
            }
            ("setup", _) => time(2 * mesh_bytes, &mut || Locator::new(basis, node_coords).map(drop))?,
            ("update", _) => time(2 * mesh_bytes, &mut || locator.update(node_coords))?,
            ("find", _) => time(found_bytes, &mut || locator.find(points).map(drop))?,
            ("find_into", _) => time(found_bytes, &mut || locator.find_into(points, &mut found))?,
            _ => time(found_bytes, &mut || locator.find_again(turns.next().unwrap_or(points), &mut found))?,
        };
        if precision == Precision::F64 {
            timing.peer = self.time_gslib(&name, shape, &mesh)?;
        }

        let is_sample = matches!(operation.spec(), KernelSpec::Points(_));
        let shape =
            Shape { q: shape.p, num_comp: if is_sample { shape.num_comp } else { shape.dim }, ..shape };
        let mut case = Case::new(operation, shape, num_elem, timing);
        case.num_points = num_points;
        if let KernelSpec::Points(spec) = operation.spec() {
            case = case.with_modes(spec.layout, spec.update);
        }
        Ok(match (&self.sizes.mesh_file, kind) {
            (Some(_), _) => case.with_variant("file"),
            (None, MeshKind::Wavy) => case,
            (None, _) => case.with_variant(name_of(&MESHES, kind)),
        })
    }

    /// It runs on one core, whatever the device. It has no update but a new set-up, and takes no hints.
    fn time_gslib<T: Scalar>(&self, op: &str, shape: Shape, mesh: &Mesh<T>) -> Result<Option<Peer>> {
        let Some(gslib) = &self.gslib else { return Ok(None) };
        let on_host = |values: Vec<T>| -> Vec<f64> { values.into_iter().map(Into::into).collect() };
        let (node_coords, points) = (on_host(mesh.node_coords.to_vec()?), on_host(mesh.points.to_vec()?));
        let Some(mut finder) = gslib.set_up(shape, &node_coords)? else { return Ok(None) };
        finder.find(&points)?;
        let size = points.iter().fold(0.0, |most: f64, x| most.max(x.abs()));
        if let missed @ 1.. = finder.num_missed(1e-8 * size + mesh.gap) {
            eprintln!("gslib misses {missed} of the {} points", mesh.num_points);
        } else {
            check_agreement(&points, &finder.sample(&node_coords)?, [1e-7 + mesh.gap; 2])
                .context("gslib disagrees")?;
        }
        let field: Vec<_> = node_coords
            .iter()
            .copied()
            .cycle()
            .take(node_coords.len() / shape.dim * shape.num_comp)
            .collect();
        let seconds = seconds_per_call(&Device::cpu(), || match op {
            "setup" | "update" => gslib.set_up(shape, &node_coords).map(drop),
            "sample" => finder.sample(&field).map(black_box).map(drop),
            _ => finder.find(&points),
        })?;
        Ok(Some(Peer { name: "gslib".to_owned(), seconds }))
    }
}
