//! Meshes from formulas, with their maps evaluated naively. `tests/mpi.rs` shares them.

use std::array::from_fn;
use std::f64::consts::TAU;

use basisjit::{Device, Found, Locator, Nodes, Quadrature, Scalar, Shape, Status, TensorBasis};
use fastrand::Rng;

/// Entries past DIM are 0.
pub type Point = [f64; 3];

#[derive(Clone)]
pub struct Mesh {
    pub dim: usize,
    pub nodes: Vec<f64>,
    /// `[elem][node]`.
    pub elements: Vec<Vec<Point>>,
}

/// What a search says of one point.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hit {
    pub status: Status,
    pub elem: i32,
    pub xi: Point,
    pub distance: f64,
}

/// A smooth deformation that keeps the unit cube.
pub fn wavy(dim: usize) -> impl Fn(Point) -> Point + Copy {
    move |x| x.map(|own| own + 0.08 * x[..dim].iter().map(|x| (TAU * x).sin()).product::<f64>())
}

impl Mesh {
    /// The image of the unit cube's grid, numbered lexicographically.
    pub fn new(counts: &[usize], nodes: &Nodes, p: usize, place: impl Fn(Point) -> Point) -> Self {
        let (dim, nodes) = (counts.len(), nodes.points(p).unwrap());
        let node_at = |elem: usize, node: usize| {
            let along = |k: usize| {
                let cell = elem / counts[..k].iter().product::<usize>() % counts[k];
                (cell as f64 + nodes[node / p.pow(k as u32) % p].midpoint(1.0)) / counts[k] as f64
            };
            let x = place(from_fn(|k| if k < dim { along(k) } else { 0.0 }));
            from_fn(|k| if k < dim { x[k] } else { 0.0 })
        };
        let element = |elem| (0..p.pow(dim as u32)).map(|node| node_at(elem, node)).collect();
        Self { dim, elements: (0..counts.iter().product()).map(element).collect(), nodes }
    }

    pub fn lobatto(counts: &[usize], p: usize, place: impl Fn(Point) -> Point) -> Self {
        Self::new(counts, &Nodes::Lobatto, p, place)
    }

    /// The same cells in a random order, each turned or mirrored at random. The nodes must be symmetric.
    pub fn scrambled(mut self) -> Self {
        let (mut generator, p, dim) = (Rng::with_seed(5), self.nodes.len(), self.dim);
        generator.shuffle(&mut self.elements);
        for element in &mut self.elements {
            let (turn, flips) = (generator.usize(..dim), generator.usize(..8));
            let digit = |node: usize, k: usize| {
                let digit = node / p.pow(((k + turn) % dim) as u32) % p;
                (if flips >> k & 1 == 1 { p - 1 - digit } else { digit }) * p.pow(k as u32)
            };
            *element = (0..element.len())
                .map(|node| element[(0..dim).map(|k| digit(node, k)).sum::<usize>()])
                .collect();
        }
        self
    }

    pub fn map(&self, elem: usize, xi: Point) -> Point {
        let weight = |x: f64, own: f64| -> f64 {
            self.nodes.iter().filter(|&&node| node != own).map(|node| (x - node) / (own - node)).product()
        };
        // Differences keep their digits far from the origin.
        let first = self.elements[elem][0];
        let mut values: Vec<Point> =
            self.elements[elem].iter().map(|x| from_fn(|k| x[k] - first[k])).collect();
        for &x in &xi[..self.dim] {
            let weights: Vec<_> = self.nodes.iter().map(|&node| weight(x, node)).collect();
            let contract = |line: &[Point]| {
                from_fn(|k| line.iter().zip(&weights).map(|(x, weight)| weight * x[k]).sum())
            };
            values = values.chunks(weights.len()).map(contract).collect();
        }
        from_fn(|k| first[k] + values[0][k])
    }

    /// Anywhere in random elements. A tenth of them are within 1e-9 of a face.
    pub fn draw(&self, count: usize) -> Vec<(usize, Point)> {
        let mut generator = Rng::with_seed(6);
        let draw = |index: usize| {
            let mut xi: Point = from_fn(|k| if k < self.dim { 2.0 * generator.f64() - 1.0 } else { 0.0 });
            if index.is_multiple_of(10) {
                let axis = generator.usize(..self.dim);
                xi[axis] = (1.0 - 1e-9 * generator.f64()).copysign(xi[axis]);
            }
            (generator.usize(..self.elements.len()), xi)
        };
        (0..count).map(draw).collect()
    }

    pub fn points(&self, count: usize) -> Vec<Point> {
        self.draw(count).into_iter().map(|(elem, xi)| self.map(elem, xi)).collect()
    }

    /// As `[axis][elem][node]`.
    pub fn coords<T: Scalar>(&self) -> Vec<T> {
        by_axis(self.dim, &self.elements.concat())
    }

    pub fn basis<T: Scalar>(&self, device: &Device) -> TensorBasis<T> {
        let shape = Shape { dim: self.dim, p: self.nodes.len(), q: 1, num_comp: self.dim };
        TensorBasis::lagrange(device, shape, Nodes::Custom(self.nodes.clone()), Quadrature::Gauss).unwrap()
    }

    pub fn locator<T: Scalar>(&self, device: &Device) -> Locator<T> {
        Locator::new(&self.basis(device), &self.coords()).unwrap()
    }

    pub fn find<T: Scalar>(&self, device: &Device, points: &[Point]) -> Vec<Hit> {
        hits(&self.locator::<T>(device).find(&by_axis(self.dim, points)).unwrap())
    }

    /// Asserts that every point is inside, and maps back to within `tolerance`.
    #[track_caller]
    pub fn check_inside(&self, points: &[Point], hits: &[Hit], tolerance: f64) {
        assert_eq!(points.len(), hits.len());
        for (index, (&x, hit)) in points.iter().zip(hits).enumerate() {
            let is_inside = hit.status == Status::Inside && hit.xi.iter().all(|xi| xi.abs() <= 1.0);
            assert!(is_inside && hit.distance <= tolerance, "point {index} at {x:?}: {hit:?}");
            let error = distance(x, self.map(hit.elem as usize, hit.xi));
            assert!(error <= tolerance, "point {index} at {x:?} is off by {error:e}: {hit:?}");
        }
    }
}

pub fn distance(a: Point, b: Point) -> f64 {
    (a[0] - b[0]).hypot(a[1] - b[1]).hypot(a[2] - b[2])
}

pub fn by_axis<T: Scalar>(dim: usize, points: &[Point]) -> Vec<T> {
    (0..dim).flat_map(|axis| points.iter().map(move |x| T::from_f64(x[axis]))).collect()
}

/// Of points that are `[dim][point]`.
pub fn hits<T: Scalar>(found: &Found<T>) -> Vec<Hit> {
    let (device, statuses) = (found.device(), found.statuses().unwrap());
    let elements = device.download(found.elements()).unwrap();
    let [coords, distances] =
        [found.coords(), found.distances()].map(|array| device.download(array).unwrap());
    let hit = |index: usize| Hit {
        status: statuses[index],
        elem: elements[index],
        xi: from_fn(|k| coords.get(k * found.len() + index).map_or(0.0, |&xi| xi.into())),
        distance: distances[index].into(),
    };
    (0..found.len()).map(hit).collect()
}
