//! Integrates the curl of a Nédélec field over a tetrahedral mesh of the unit cube, and shows the order of its error.

use std::array::from_fn;
use std::f64::consts::PI;

use basisjit::{Cell, CellQuadrature, DenseBasis, Device, Element};

type Vector = [f64; 3];

fn field([x, y, z]: Vector) -> Vector {
    [(PI * y).sin() * z, x * z.exp(), (x * y).powi(2)]
}

fn exact_curl([x, y, z]: Vector) -> Vector {
    [2.0 * x * x * y - x * z.exp(), (PI * y).sin() - 2.0 * x * y * y, z.exp() - PI * (PI * y).cos() * z]
}

fn dot(a: Vector, b: Vector) -> f64 {
    (0..3).map(|axis| a[axis] * b[axis]).sum()
}

/// x = origin + J ξ, where the edges are the columns of J.
struct Tetrahedron {
    origin: Vector,
    edges: [Vector; 3],
}

impl Tetrahedron {
    fn stretch(&self, reference: Vector) -> Vector {
        from_fn(|axis| dot(self.edges.map(|edge| edge[axis]), reference))
    }

    fn place(&self, reference: Vector) -> Vector {
        from_fn(|axis| self.origin[axis] + self.stretch(reference)[axis])
    }

    fn determinant(&self) -> f64 {
        let [a, b, c] = self.edges;
        dot(a, from_fn(|i| b[(i + 1) % 3] * c[(i + 2) % 3] - b[(i + 2) % 3] * c[(i + 1) % 3]))
    }
}

/// Six in each of n³ cubes. Each lists its vertices in ascending global order, so that neighbours agree on the unknowns
/// that they share.
fn mesh(n: usize) -> Vec<Tetrahedron> {
    let (h, paths) = (1.0 / n as f64, [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]]);
    let in_cube = |cube: usize| {
        paths.map(|path| Tetrahedron {
            origin: from_fn(|axis| (cube / n.pow(axis as u32) % n) as f64 * h),
            edges: from_fn(|step| from_fn(|axis| if path[..=step].contains(&axis) { h } else { 0.0 })),
        })
    };
    (0..n.pow(3)).flat_map(in_cube).collect()
}

/// The integral of the curl, and the L2 norm of its error.
fn integrate(device: &Device, degree: usize, n: usize) -> basisjit::Result<(Vector, f64)> {
    let element = Element::nedelec(Cell::Tetrahedron, degree)?;
    let rule = CellQuadrature::of_degree(Cell::Tetrahedron, 2 * degree + 2)?;
    let basis = DenseBasis::<f64>::new(device, &element, &rule, 1)?;
    let (mesh, q) = (mesh(n), rule.num_points());

    // The covariant Piola map takes the field to Jᵀ u on the reference cell.
    let pull_back =
        |tet: &Tetrahedron| element.interpolate(|at| tet.edges.map(|edge| dot(edge, field(tet.place(at)))));
    let unknowns = device.upload(&mesh.iter().flat_map(pull_back).collect::<Vec<_>>())?; // [elem][unknown]
    let curls = basis.curl()?.evaluate(&unknowns)?.to_vec()?; // [axis][elem][point]
    let mut weights = device.zeros(mesh.len() * q)?;
    basis.weights(&mut weights)?;

    let (mut integral, mut squared_error) = ([0.0; 3], 0.0);
    for (index, weight) in weights.to_vec()?.into_iter().enumerate() {
        let (tet, point) = (&mesh[index / q], from_fn(|axis| rule.points()[axis * q + index % q]));
        // The reference curl comes back as J curl / det J.
        let curl = tet.stretch(from_fn(|axis| curls[axis * mesh.len() * q + index] / tet.determinant()));
        let (volume, exact) = (weight * tet.determinant().abs(), exact_curl(tet.place(point)));
        for axis in 0..3 {
            integral[axis] += volume * curl[axis];
            squared_error += volume * (curl[axis] - exact[axis]).powi(2);
        }
    }
    Ok((integral, squared_error.sqrt()))
}

fn main() -> basisjit::Result<()> {
    let device = Device::auto()?;
    let e = 1_f64.exp();
    let exact = [1.0 / 3.0 - (e - 1.0) / 2.0, 2.0 / PI - 1.0 / 3.0, e - 1.0];
    println!("{}: the curl's integral over the unit cube is {exact:.8?}", device.name());
    for degree in 1..=4 {
        let ((_, coarse), (integral, fine)) =
            (integrate(&device, degree, 2)?, integrate(&device, degree, 4)?);
        let order = (coarse / fine).log2();
        println!("degree {degree}: {integral:.8?}, with an L2 error of {fine:.1e} and the order {order:.1}");
        assert!(
            (0..3).all(|axis| (integral[axis] - exact[axis]).abs() < 0.1 * fine)
                && order > degree as f64 - 0.2
        );
    }
    Ok(())
}
