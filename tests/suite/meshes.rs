//! Integrals over real meshes from MFEM and pySEMTools, against values computed with those projects.

use basisjit::{Device, TensorBasis};

use crate::harness::{Suite, assert_close, data_folder, tests};
use crate::oracle::{evaluate, shape, standard_basis};
use crate::process::read_npy;

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Data): volumes_match, field_integrals_match, vorticity_matches);
}

/// A file's components, at Gauss points.
struct Field<'a> {
    device: &'a Device,
    basis: TensorBasis<f64>,
    nodal: Vec<f64>,
    num_points: usize,
}

impl<'a> Field<'a> {
    fn read(device: &'a Device, name: &str, q: usize) -> Self {
        let (extents, nodal) = read_npy::<f64>(&data_folder().unwrap().join(format!("{name}.npy")));
        let shape = shape(extents.len() - 2, extents[2], q, extents[0]);
        Self {
            device,
            basis: standard_basis(device, shape),
            nodal,
            num_points: extents[1] * shape.num_points(),
        }
    }

    /// A function of (dir, comp, point).
    fn derivatives(&self) -> impl Fn(usize, usize, usize) -> f64 + use<> {
        let values = evaluate(self.device, &self.basis.grad().unwrap(), &self.nodal);
        let (num_comp, num_points) = (self.basis.shape().num_comp, self.num_points);
        move |dir, comp, point| values[(dir * num_comp + comp) * num_points + point]
    }

    /// Weight × det J at each point, for a field of coordinates.
    fn measure(&self) -> Vec<f64> {
        let mut weights = self.device.zeros(self.num_points).unwrap();
        self.basis.weights(&mut weights).unwrap();
        let jacobian = self.derivatives();
        let det = |point| {
            let minor = |a, b| {
                jacobian(0, a, point) * jacobian(1, b, point) - jacobian(0, b, point) * jacobian(1, a, point)
            };
            match self.basis.shape().dim {
                2 => minor(0, 1),
                _ => (0..3).map(|k| jacobian(2, k, point) * minor((k + 1) % 3, (k + 2) % 3)).sum(),
            }
        };
        weights.to_vec().unwrap().into_iter().enumerate().map(|(point, weight)| weight * det(point)).collect()
    }
}

/// Q is just large enough to integrate det J exactly.
fn volumes_match(device: &Device) {
    for (mesh, q, volume) in [
        ("toroid_hex_p3", 5, 2.010365298190383),
        ("spiral_hex_p9", 14, 0.043896664907525),
        ("triple_point_p2", 2, 21.0),
        ("nek_mixlay_p7", 7, 279.999999999995),
    ] {
        let computed = Field::read(device, &format!("{mesh}_coords"), q).measure().iter().sum();
        assert_close(&[computed], &[volume], 1e-12 * volume);
    }
}

fn field_integrals_match(device: &Device) {
    let meshes: [(_, _, &[f64]); 2] = [
        ("triple_point_p2", 3, &[24.737080334097588]),
        ("nek_mixlay_p7", 11, &[162.80704318583787, -2.213093758380177, -7.639814371215537]),
    ];
    for (mesh, q, integrals) in meshes {
        let measure = Field::read(device, &format!("{mesh}_coords"), q).measure();
        let field = Field::read(device, &format!("{mesh}_fields"), q);
        let values = evaluate(device, &field.basis.interp().unwrap(), &field.nodal);
        let integrate =
            |comp: &[f64]| comp.iter().zip(&measure).map(|(value, measure)| value * measure).sum();
        assert_close(&values.chunks(measure.len()).map(integrate).collect::<Vec<_>>(), integrals, 1e-10);
    }
}

fn vorticity_matches(device: &Device) {
    let mesh = Field::read(device, "nek_mixlay_p7_coords", 10);
    let (x, u) = (mesh.derivatives(), Field::read(device, "nek_mixlay_p7_fields", 10).derivatives());
    let (mut integral, mut vorticity_squared, mut divergence_squared) = (0.0, 0.0, 0.0);
    for (point, measure) in mesh.measure().into_iter().enumerate() {
        let det = x(0, 0, point) * x(1, 1, point) - x(0, 1, point) * x(1, 0, point);
        let along_x = |comp| (u(0, comp, point) * x(1, 1, point) - u(1, comp, point) * x(0, 1, point)) / det;
        let along_y = |comp| (u(1, comp, point) * x(0, 0, point) - u(0, comp, point) * x(1, 0, point)) / det;
        let (vorticity, divergence) = (along_x(1) - along_y(0), along_x(0) + along_y(1));
        integral += measure * vorticity;
        vorticity_squared += measure * vorticity * vorticity;
        divergence_squared += measure * divergence * divergence;
    }
    let computed = [integral, f64::sqrt(vorticity_squared), f64::sqrt(divergence_squared)];
    assert_close(&computed, &[-19.4862000017, 8.81077343399, 0.300451235167], 1e-10);
}
