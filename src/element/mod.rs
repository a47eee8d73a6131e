//! The built-in non-tensor elements.
//!
//! An element is a space of polynomials and as many linear functionals, its unknowns. Its functions are those of the
//! space on which one functional is 1 and the others 0. [`spaces`] and [`unknowns`] give the two.

mod quadrature;
mod spaces;
mod unknowns;

use std::fmt;

use nalgebra::DMatrix;

pub use self::quadrature::CellQuadrature;
pub use self::spaces::Space;
use self::unknowns::Unknown;
use crate::error::{Result, require};
use crate::math::{Matrix, Point, lagrange_tables, lattice, unit_lobatto};
use crate::spec::{Cell, check_lagrange_degree};

const MAX_VECTOR_DEGREE: usize = 4;

/// A finite element on a reference [`Cell`], from which a [`DenseBasis`](crate::DenseBasis) is made.
///
/// Each unknown belongs to a vertex, an edge, a face or the interior, which [`vertices_of`](Self::vertices_of) names.
/// Two simplices that list their vertices in ascending global order agree on the unknowns that they share, and on
/// their order and sign.
#[derive(Clone)]
pub struct Element {
    cell: Cell,
    space: Space,
    degree: usize,
    unknowns: Vec<Unknown>,
    /// On the simplex: a column for each function, in terms of the spanning set.
    coefficients: DMatrix<f64>,
}

impl Element {
    /// The Lagrange element of degree 0 to 10. Its [`nodes`](Self::nodes) are well-conditioned, with the Lobatto
    /// nodes on each edge, and come row by row: x is the fastest, then y, then z.
    pub fn lagrange(cell: Cell, degree: usize) -> Result<Self> {
        check_lagrange_degree(degree)?;
        let mut element = Self::new(cell, Space::H1, degree, unknowns::values(cell.simplex_dim(), degree));
        if cell == Cell::Prism {
            element.unknowns = unknowns::extruded(&element.unknowns, degree);
        }
        Ok(element)
    }

    /// The H(div) element of degree 1 to 4, on a triangle or tetrahedron. At degree 1 its unknowns are the fluxes
    /// through the facets.
    pub fn raviart_thomas(cell: Cell, degree: usize) -> Result<Self> {
        check_vector_element("Raviart-Thomas", cell, degree)?;
        Ok(Self::new(cell, Space::HDiv, degree, unknowns::normal_moments(cell.dim(), degree)))
    }

    /// The H(curl) element of the first kind and degree 1 to 4, on a triangle or tetrahedron. At degree 1 its
    /// unknowns are the circulations along the edges.
    pub fn nedelec(cell: Cell, degree: usize) -> Result<Self> {
        check_vector_element("Nédélec", cell, degree)?;
        Ok(Self::new(cell, Space::HCurl, degree, unknowns::tangential_moments(cell.dim(), degree)))
    }

    /// Its reference cell.
    pub fn cell(&self) -> Cell {
        self.cell
    }

    /// What its fields keep continuous.
    pub fn space(&self) -> Space {
        self.space
    }

    /// The degree that it was made with.
    pub fn degree(&self) -> usize {
        self.degree
    }

    /// Its P.
    pub fn num_unknowns(&self) -> usize {
        self.unknowns.len()
    }

    /// The nodes of a Lagrange element, as `[dim][node]`.
    pub fn nodes(&self) -> Option<Vec<f64>> {
        let nodes = || self.unknowns.iter().map(|unknown| unknown.samples[0].0);
        (self.space == Space::H1).then(|| quadrature::by_axis(self.cell, nodes()))
    }

    /// The ascending vertices of the vertex, edge, face or cell that an unknown belongs to, or none past the last.
    pub fn vertices_of(&self, unknown: usize) -> &[usize] {
        self.unknowns.get(unknown).map_or(&[], |unknown| &unknown.vertices)
    }

    /// The unknowns of a field on the reference cell. In 2D its z is 0, and a scalar is the result's first entry.
    pub fn interpolate(&self, field: impl Fn([f64; 3]) -> [f64; 3]) -> Vec<f64> {
        self.unknowns.iter().map(|unknown| unknown.of(&field)).collect()
    }

    /// The values and the derivative at some points, each as `[q_comp][point][function]`.
    pub(crate) fn tabulate(&self, points: &[Point]) -> [Vec<f64>; 2] {
        let [values, derivative] = self.on_simplex(points);
        if self.cell != Cell::Prism {
            return [values, derivative].map(|table| table.transpose().data.into());
        }
        let heights: Vec<_> = points.iter().map(|point| point[2]).collect();
        let (along_z, slopes) = lagrange_tables(&unit_lobatto(self.degree + 1), &heights);
        let extrude = |triangle: &DMatrix<f64>, layers: &Matrix| -> Vec<f64> {
            let rows = triangle.row_iter().zip(layers.values().chunks(layers.cols()).cycle());
            rows.flat_map(|(row, layers)| {
                layers.iter().flat_map(move |layer| row.into_iter().map(move |entry| layer * entry))
            })
            .collect()
        };
        [extrude(&values, &along_z), [extrude(&derivative, &along_z), extrude(&values, &slopes)].concat()]
    }

    /// Of a Lagrange element: the functions of one layer, at the evenly spaced lattice of their degree.
    pub(crate) fn to_lattice(&self) -> Matrix {
        let place = |index: [usize; 3]| index.map(|entry| entry as f64 / self.degree as f64);
        let [values, _] =
            self.on_simplex(&lattice(self.cell.simplex_dim(), self.degree).map(place).collect::<Vec<_>>());
        Matrix::from_fn(values.nrows(), values.ncols(), |point, function| values[(point, function)])
    }

    fn new(cell: Cell, space: Space, degree: usize, unknowns: Vec<Unknown>) -> Self {
        let mut duals = DMatrix::<f64>::zeros(unknowns.len(), unknowns.len());
        for (row, unknown) in unknowns.iter().enumerate() {
            for &(point, weights) in &unknown.samples {
                for (col, field) in space.spanning_set(cell.simplex_dim(), degree, point).iter().enumerate() {
                    duals[(row, col)] += unknowns::dot(weights, field.map(|jet| jet.value));
                }
            }
        }
        let coefficients = duals.lu().try_inverse().expect("the unknowns determine a function of the space");
        Self { cell, space, degree, unknowns, coefficients }
    }

    /// As [`tabulate`](Self::tabulate), but of a prism only its triangle.
    fn on_simplex(&self, points: &[Point]) -> [DMatrix<f64>; 2] {
        let dim = self.cell.simplex_dim();
        let mut tables = self
            .space
            .q_comps(dim)
            .map(|q_comp| DMatrix::<f64>::zeros(q_comp * points.len(), self.coefficients.nrows()));
        for (first_row, &point) in points.iter().enumerate() {
            for (col, field) in self.space.spanning_set(dim, self.degree, point).iter().enumerate() {
                for (table, entries) in
                    tables.iter_mut().zip([field.map(|jet| jet.value), self.space.derivative(dim, field)])
                {
                    let rows = (first_row..table.nrows()).step_by(points.len());
                    rows.zip(entries).for_each(|(row, entry)| table[(row, col)] = entry);
                }
            }
        }
        tables.map(|table| table * &self.coefficients)
    }
}

impl fmt::Debug for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Element({:?}, {:?}, degree {})", self.space, self.cell, self.degree)
    }
}

fn check_vector_element(family: &str, cell: Cell, degree: usize) -> Result<()> {
    require!(
        cell != Cell::Prism,
        "the cell is a prism; {family} elements are built in on triangles and tetrahedra"
    );
    require!(
        (1..=MAX_VECTOR_DEGREE).contains(&degree),
        "the degree is {degree}; {family} elements have degrees 1 to {MAX_VECTOR_DEGREE}"
    );
    Ok(())
}
