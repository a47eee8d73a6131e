//! A field on an extruded cubed sphere, remapped to latitude, longitude and height, and written as a picture.
//!
//! The picture has a map for each height, the lowest at the bottom. Its path is the argument, or `remapped.ppm`.

use std::f64::consts::{FRAC_PI_2, PI};

use basisjit::{
    Device, FieldLayout, Fields, Horizontal, Levels, Nodes, Outside, Points, Quadrature, Remapper, Shape,
    Staggering, TensorBasis,
};

/// Along the edge of each of the six panels.
const ELEMS_1D: usize = 12;
const NUM_ELEM: usize = 6 * ELEMS_1D * ELEMS_1D;
const P: usize = 4;
const NUM_LEVELS: usize = 40;
const TOP: f64 = 30_000.0;
const HEIGHTS: [f64; 3] = [1000.0, 8000.0, 16_000.0];
const LATITUDES: usize = 120;
const LONGITUDES: usize = 240;

type Vector = [f64; 3];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::auto()?;
    // The grid is stretched, with thin layers near the ground.
    let faces: Vec<_> =
        (0..=NUM_LEVELS).map(|face| TOP * (face as f64 / NUM_LEVELS as f64).powf(1.5)).collect();
    let nodes = Nodes::Lobatto.points(P)?;
    let mut field = Vec::new(); // [elem][j][i][level]
    for (elem, node) in (0..NUM_ELEM).flat_map(|elem| (0..P * P).map(move |node| (elem, node))) {
        let ray = ray_through(elem, [nodes[node % P], nodes[node / P]]);
        field.extend(faces.windows(2).map(|layer| wave(ray, layer[0].midpoint(layer[1])) as f32));
    }

    let rays: Vec<_> = (0..LATITUDES * LONGITUDES).map(pixel_ray).collect();
    let (elements, coords): (Vec<_>, Vec<_>) = rays.iter().map(|&ray| locate(ray)).unzip();
    let points =
        Points::builder(&device, 2, NUM_ELEM).point_major().elements(&elements, coords.as_flattened())?;
    let basis = TensorBasis::<f32>::lagrange(
        &device,
        Shape { dim: 2, p: P, q: P, num_comp: 1 },
        Nodes::Lobatto,
        Quadrature::Lobatto,
    )?;
    let remapper = Remapper::new(&basis, points, Horizontal::Spectral)?;
    let levels =
        Levels::builder(&device, NUM_LEVELS).heights(&faces, &HEIGHTS, Staggering::Centres, Outside::Fill)?;

    let (field, mut maps) = (device.upload(&field)?, device.zeros(HEIGHTS.len() * rays.len())?);
    remapper.apply(&levels, &[Fields::new(&field, FieldLayout::Vijfh)], &mut maps)?;
    let maps = maps.to_vec()?; // [height][latitude][longitude]

    let exact = HEIGHTS.iter().flat_map(|&height| rays.iter().map(move |&ray| wave(ray, height)));
    let error =
        maps.iter().zip(exact).map(|(&value, exact)| (f64::from(value) - exact).abs()).fold(0.0, f64::max);
    let path = std::env::args_os().nth(1).unwrap_or("remapped.ppm".into());
    let mut picture = format!("P6 {LONGITUDES} {} 255\n", HEIGHTS.len() * LATITUDES).into_bytes();
    picture.extend(maps.chunks(rays.len()).rev().flatten().flat_map(|&value| colour(value)));
    std::fs::write(&path, picture)?;
    println!("device: {}\nlargest error: {error:.1e}\nwrote {}", device.name(), path.display());
    assert!(error < 1e-2, "the results are wrong");
    Ok(())
}

/// A wave round the middle latitudes, which tilts westward with height.
fn wave([x, y, z]: Vector, height: f64) -> f64 {
    5.0 * z
        * (1.0 - z * z).powi(2)
        * (4.0 * y.atan2(x) + 4.0 * height / TOP).cos()
        * (0.3 + 0.4 * height / TOP)
}

/// Blue through white to red.
fn colour(value: f32) -> [u8; 3] {
    [1.0 + value.min(0.0), 1.0 - value.abs(), 1.0 - value.max(0.0)].map(|share| (255.0 * share) as u8)
}

fn pixel_ray(pixel: usize) -> Vector {
    let longitude = 2.0 * PI * ((pixel % LONGITUDES) as f64 + 0.5) / LONGITUDES as f64;
    let from_pole = PI * ((pixel / LONGITUDES) as f64 + 0.5) / LATITUDES as f64;
    [from_pole.sin() * longitude.cos(), from_pole.sin() * longitude.sin(), from_pole.cos()]
}

/// Panels 2k and 2k + 1 face along axis k and against it. Their elements span equal angles along the other two.
fn ray_through(elem: usize, xi: [f64; 2]) -> Vector {
    let (panel, cells) = (elem / (ELEMS_1D * ELEMS_1D), [elem % ELEMS_1D, elem / ELEMS_1D % ELEMS_1D]);
    let [a, b] =
        [0, 1].map(|k| (((cells[k] as f64 + (xi[k] + 1.0) / 2.0) / ELEMS_1D as f64 - 0.5) * FRAC_PI_2).tan());
    let mut ray =
        [if panel % 2 == 0 { 1.0 } else { -1.0 }, a, b].map(|part| part / (1.0 + a * a + b * b).sqrt());
    ray.rotate_right(panel / 2);
    ray
}

/// The inverse of [`ray_through`].
fn locate(mut ray: Vector) -> (i32, [f32; 2]) {
    let axis = (0..3).max_by(|&a, &b| ray[a].abs().total_cmp(&ray[b].abs())).unwrap_or(0);
    ray.rotate_left(axis);
    let in_elems =
        [ray[1], ray[2]].map(|across| (across.atan2(ray[0].abs()) / FRAC_PI_2 + 0.5) * ELEMS_1D as f64);
    let cells = in_elems.map(|place| (place as usize).min(ELEMS_1D - 1));
    let elem = ((2 * axis + usize::from(ray[0] < 0.0)) * ELEMS_1D + cells[1]) * ELEMS_1D + cells[0];
    (elem as i32, [0, 1].map(|k| (2.0 * (in_elems[k] - cells[k] as f64) - 1.0) as f32))
}
