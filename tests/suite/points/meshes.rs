//! Sources and physical gradients on real curved meshes.

use basisjit::{Device, Nodes, Points, Quadrature, TensorBasis};
use fastrand::Rng;

use super::oracle::{lagrange, shuffled};
use crate::harness::{Suite, assert_close, data_folder, tests};
use crate::oracle::{digits, evaluate, random, shape};
use crate::process::read_npy;

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Data): deltas_match_their_formula, physical_gradients_match);
}

/// A mesh's coordinates, and some points in each element.
struct Mesh {
    dim: usize,
    p: usize,
    num_elem: usize,
    node_coords: Vec<f64>,
    elements: Vec<i32>,
    coords: Vec<f64>,
}

impl Mesh {
    fn read(name: &str, points_per_elem: usize) -> Self {
        let (extents, node_coords) =
            read_npy::<f64>(&data_folder().unwrap().join(format!("{name}_coords.npy")));
        let elements = shuffled(&vec![points_per_elem; extents[1]]);
        let coords = random(&mut Rng::with_seed(4), extents[0] * elements.len());
        Self { dim: extents[0], p: extents[2], num_elem: extents[1], node_coords, elements, coords }
    }

    /// Its quadrature points are its nodes.
    fn basis(&self, device: &Device, num_comp: usize) -> TensorBasis<f64> {
        TensorBasis::lagrange(
            device,
            shape(self.dim, self.p, self.p, num_comp),
            Nodes::Lobatto,
            Quadrature::Lobatto,
        )
        .unwrap()
    }

    fn points(&self, device: &Device) -> Points<f64> {
        Points::builder(device, self.dim, self.num_elem)
            .fill(0.0)
            .elements(&self.elements, &self.coords)
            .unwrap()
    }

    fn nodal_determinants(&self, device: &Device) -> Vec<f64> {
        let slopes = evaluate(device, &self.basis(device, self.dim).grad().unwrap(), &self.node_coords);
        let len = self.node_coords.len() / self.dim;
        let determinant = |node: usize| {
            let at = |dir: usize, comp: usize| {
                if dir.max(comp % 3) < self.dim {
                    slopes[(dir * self.dim + comp % 3) * len + node]
                } else {
                    f64::from(dir == comp % 3)
                }
            };
            (0..3).map(|k| at(0, k) * (at(1, k + 1) * at(2, k + 2) - at(1, k + 2) * at(2, k + 1))).sum()
        };
        (0..len).map(determinant).collect()
    }
}

/// On a curved mesh, dividing by the true determinant or by each node's own would give other values.
fn deltas_match_their_formula(device: &Device) {
    for mesh in [Mesh::read("triple_point_p2", 1), Mesh::read("toroid_hex_p3", 5)] {
        let (jacobian, num_points, num_nodes) =
            (mesh.nodal_determinants(device), mesh.elements.len(), mesh.p.pow(mesh.dim as u32));
        let (nodes, weights) = Quadrature::Lobatto.points_and_weights(mesh.p).unwrap();
        let sources = mesh.basis(device, 1).at(&mesh.points(device)).sources(&jacobian, &weights).unwrap();
        let mut deltas = device.upload(&vec![f64::NAN; num_points * jacobian.len()]).unwrap();
        sources.deltas(&mut deltas).unwrap();

        let weight = |node: usize| digits(node, mesh.p, mesh.dim).map(|j| weights[j]).product::<f64>();
        let (amplitudes, mut sum) = (random(&mut Rng::with_seed(1), num_points), vec![0.0; jacobian.len()]);
        for (point, delta) in deltas.to_vec().unwrap().chunks(jacobian.len()).enumerate() {
            let mut expected = vec![0.0; jacobian.len()];
            if let Ok(elem) = usize::try_from(mesh.elements[point]) {
                let along =
                    |(axis, j): (usize, usize)| lagrange(&nodes, j, mesh.coords[axis * num_points + point]).0;
                let function =
                    |node: usize| digits(node, mesh.p, mesh.dim).enumerate().map(along).product::<f64>();
                let interpolant: f64 =
                    (0..num_nodes).map(|node| function(node) * jacobian[elem * num_nodes + node]).sum();
                (0..num_nodes).for_each(|node| {
                    expected[elem * num_nodes + node] = function(node) / (weight(node) * interpolant)
                });
                let integral: f64 = delta
                    .iter()
                    .enumerate()
                    .map(|(node, value)| value * weight(node % num_nodes) * jacobian[node])
                    .sum();
                assert_close(&[integral], &[1.0], 1e-13);
            }
            assert_close(delta, &expected, 1e-13 * expected.iter().map(|value| value.abs()).sum::<f64>());
            sum.iter_mut().zip(expected).for_each(|(sum, value)| *sum += amplitudes[point] * value);
        }
        assert_close(&evaluate(device, &sources.sum(), &amplitudes), &sum, 1e-10);
    }
}

/// The gradient of the coordinates is the identity, however curved the mesh.
fn physical_gradients_match(device: &Device) {
    for mesh in [Mesh::read("triple_point_p2", 3), Mesh::read("spiral_hex_p9", 200)] {
        let (basis, points) = (mesh.basis(device, mesh.dim), mesh.points(device));
        let geometry = basis.at(&points).geometry(&mesh.node_coords).unwrap();
        let slopes =
            evaluate(device, &basis.at(&points).physical_grad(&geometry).unwrap(), &mesh.node_coords);
        let entries = (0..mesh.dim * mesh.dim).flat_map(|k| {
            mesh.elements.iter().map(move |&elem| f64::from(elem >= 0 && k % (mesh.dim + 1) == 0))
        });
        assert_close(&slopes, &entries.collect::<Vec<_>>(), 1e-12);
    }
}
