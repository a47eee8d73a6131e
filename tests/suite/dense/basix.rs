//! The built-in elements span the same spaces as those of Basix, which FEniCS uses.

use std::io::Write;
use std::process::{Command, Stdio};

use basisjit::{Cell, Element, Space};
use fastrand::Rng;
use nalgebra::DMatrix;

use super::{all_elements, by_point, random_points, tabulate};
use crate::harness::{Suite, tests};

pub fn register(suite: &mut Suite) {
    tests!(suite.once(Basix): spaces_and_nodes_agree);
}

fn spaces_and_nodes_agree() {
    // A prism is a product, so its lower degrees show all that the higher would.
    let elements: Vec<_> = all_elements().filter(|element| element.num_unknowns() < 300).collect();
    let coords = |element: &Element| {
        random_points(&mut Rng::with_seed(4), element.cell(), element.num_unknowns() + 30)
    };
    let mut python = Command::new("python3");
    python.args(["-c", include_str!("../../basix/tabulate.py")]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut python = python.spawn().unwrap();
    for element in &elements {
        let family = match element.space() {
            Space::HDiv => "RT",
            Space::HCurl => "N1E",
            _ => "P",
        };
        let coords: Vec<_> = coords(element).iter().map(f64::to_string).collect();
        let input = python.stdin.as_mut().unwrap();
        writeln!(input, "{family} {} {} {}", element.cell().name(), element.degree(), coords.join(" "))
            .unwrap();
    }
    let output = String::from_utf8(python.wait_with_output().unwrap().stdout).unwrap();
    let lines: Vec<Vec<f64>> =
        output.lines().map(|line| line.split(' ').map(|word| word.parse().unwrap()).collect()).collect();
    assert_eq!(lines.len(), 2 * elements.len());
    for (element, lines) in elements.iter().zip(lines.chunks(2)) {
        compare_spaces(element, &coords(element), &lines[1]);
        if let Some(nodes) = element.nodes().filter(|_| element.cell() != Cell::Prism) {
            let theirs = by_point(element.cell(), &lines[0]);
            let is_theirs = |node: &[f64; 3]| {
                theirs.iter().any(|other| (0..3).all(|axis| (node[axis] - other[axis]).abs() < 1e-14))
            };
            assert!(by_point(element.cell(), &nodes).iter().all(is_theirs), "{element:?}");
        }
    }
}

/// There are as many functions, and each of Basix's is a combination of ours, in its values and its derivative.
fn compare_spaces(element: &Element, coords: &[f64], theirs: &[f64]) {
    let (dim, p, tables) = (element.cell().dim(), element.num_unknowns(), tabulate(element, coords));
    let (q, comps) = (coords.len() / dim, tables.interp.len() / (coords.len() / dim * p));
    assert_eq!(theirs.len(), (1 + dim) * comps * q * p, "{element:?}");
    let block = |index: usize| DMatrix::from_row_slice(q, p, &theirs[index * q * p..][..q * p]);
    let slope = |comp: usize, along: usize| block((1 + along % 3) * comps + comp % 3);
    let curl = |axis: usize| slope(axis + 2, axis + 1) - slope(axis + 1, axis + 2);
    let mut blocks: Vec<_> = (0..comps).map(block).collect();
    match element.space() {
        Space::HDiv => blocks.extend((0..dim).map(|axis| slope(axis, axis)).reduce(|sum, term| sum + term)),
        Space::HCurl => blocks.extend((if dim == 3 { 0..3 } else { 2..3 }).map(curl)),
        _ => blocks.extend((0..dim).map(|along| slope(0, along))),
    }
    let theirs = DMatrix::from_fn(blocks.len() * q, p, |row, col| blocks[row / q][(row % q, col)]);
    let ours = [tables.interp, tables.derivative.unwrap()].concat();
    let ours = DMatrix::from_row_slice(theirs.nrows(), p, &ours).qr().q();
    let error = (&ours * ours.tr_mul(&theirs) - &theirs).amax() / theirs.amax();
    assert!(error < 1e-12, "{element:?} is off by {error}");
}
