//! The real NVRTC accepts the rendered kernels, for every architecture.

use std::collections::BTreeSet;
use std::sync::Mutex;

use basisjit::{
    BuiltIn, DenseSpec, Direction, Format, Jit, JitOptions, Kernel, KernelSpec, Layout, LocateSpec,
    OperatorSpec, PointWeights, PointsSpec, Precision, RemapSpec, TensorSpec, Update, WeightsSpec,
};

use crate::dense;
use crate::harness::{Suite, tests};
use crate::operator::forms::Form;
use crate::oracle::{MAPS, shape, spec};
use crate::points::oracle::EVALS;
use crate::specs::{dense_spec, operator_spec, points_spec, render};

pub fn register(suite: &mut Suite) {
    tests!(suite.once(RealNvrtc): small_shapes_compile, large_shapes_compile, points_and_remapping_compile, non_tensor_bases_compile, locators_compile, operators_compile, ptx_is_text);
}

const ARCHS: [u32; 7] = [75, 80, 86, 89, 90, 100, 120];

fn small_shapes_compile() {
    compile_sweep(&[
        (1, 1, 1, 1),
        (1, 4, 5, 3),
        (2, 3, 2, 1024),
        (2, 8, 9, 2),
        (3, 2, 3, 5),
        (3, 6, 7, 3),
        (3, 5, 1, 1),
    ]);
    for (dim, arch) in (1..=3).cycle().zip(ARCHS) {
        compile(&KernelSpec::Weights(WeightsSpec { dim, q: 5, precision: Precision::F32 }), arch);
    }
}

fn large_shapes_compile() {
    compile_sweep(&[(3, 9, 10, 1), (3, 6, 11, 2), (3, 13, 13, 1), (3, 20, 20, 1), (2, 32, 32, 1)]);
}

/// The other choices rotate, so that the sweep meets each with every architecture without their full product.
fn compile_sweep(shapes: &[(usize, usize, usize, usize)]) {
    let cases = shapes
        .iter()
        .flat_map(|&(dim, p, q, num_comp)| MAPS.map(|map| spec(shape(dim, p, q, num_comp), map)));
    for (index, base) in cases.enumerate() {
        let spec = TensorSpec {
            update: [Update::Overwrite, Update::Add, Update::Overwrite][index % 3],
            precision: [Precision::F64, Precision::F32][index % 5 / 3],
            layout: [Layout::CompMajor, Layout::ElemMajor][index / 3 % 2],
            ..base
        };
        compile(&KernelSpec::Tensor(spec), ARCHS[index % ARCHS.len()]);
    }
}

/// Between them, these take every template and each way in which a transpose adds its points.
fn points_and_remapping_compile() {
    let shapes = [(1, 1, 1), (3, 4, 1), (3, 6, 3), (2, 3, 1024), (3, 13, 1), (2, 9, 2), (3, 5, 1)];
    for (index, (dim, p, num_comp)) in shapes.into_iter().flat_map(|shape| [shape; 2]).enumerate() {
        let (eval, direction) = (EVALS[index / 2 % 6], [Direction::Forward, Direction::Transpose][index % 2]);
        let (update, precision) = (
            [Update::Overwrite, Update::Add][index % 3 / 2],
            [Precision::F64, Precision::F32][index % 7 / 6],
        );
        let weights = match index / 2 {
            3 => PointWeights::Tables { q: p + 1 },
            5 => PointWeights::Given,
            _ => PointWeights::Lagrange,
        };
        let arch = [75, 90, 80, 86, 100, 120, 89][index / 2];
        compile(
            &KernelSpec::Points(PointsSpec {
                weights,
                update,
                precision,
                ..points_spec(dim, p, num_comp, eval, direction)
            }),
            arch,
        );
        compile(&KernelSpec::Remap(RemapSpec { dim: dim.min(2), p, direction, update, precision }), arch);
    }
}

fn locators_compile() {
    let sizes = [(1, 32), (2, 2), (3, 3), (2, 32), (3, 8), (1, 2), (3, 20)];
    for (index, ((dim, p), arch)) in sizes.into_iter().zip(ARCHS).enumerate() {
        compile(
            &KernelSpec::Locate(LocateSpec {
                dim,
                p,
                precision: [Precision::F64, Precision::F32][index % 3 / 2],
            }),
            arch,
        );
    }
}

fn operators_compile() {
    let cases = [
        (Form::Functions, shape(1, 3, 4, 1)),
        (Form::BuiltIn(BuiltIn::Elasticity), shape(3, 5, 6, 3)),
        (Form::BuiltIn(BuiltIn::Mass), shape(3, 2, 2, 1)),
        (Form::Functions, shape(2, 2, 3, 1)),
        (Form::Coupled, shape(2, 6, 6, 2)),
        (Form::Load, shape(3, 2, 20, 4)),
        (Form::Reaction, shape(3, 4, 3, 1)),
    ];
    for (index, ((form, shape), arch)) in cases.into_iter().zip(ARCHS).enumerate() {
        let precision = [Precision::F64, Precision::F32][index % 2];
        compile(&KernelSpec::Operator(OperatorSpec { precision, ..operator_spec(form, shape) }), arch);
        compile(&KernelSpec::Vectors(precision), arch);
    }
}

fn non_tensor_bases_compile() {
    let sizes = [(1, 1, 1), (4, 4, 3), (35, 46, 3), (220, 256, 1), (2048, 2048, 3), (1000, 5, 2)];
    for (index, (p, q, q_comp)) in sizes.into_iter().flat_map(|sizes| [sizes; 4]).enumerate() {
        let (direction, arch) =
            ([Direction::Forward, Direction::Transpose][index % 2], ARCHS[index % ARCHS.len()]);
        let (update, precision) = (
            [Update::Overwrite, Update::Add][index % 3 / 2],
            [Precision::F64, Precision::F32][index / 2 % 2],
        );
        let (num_comp, layout) = (1 + index % 5 / 3, Layout::ElemMajor);
        compile(
            &KernelSpec::Dense(DenseSpec {
                update,
                precision,
                num_comp,
                layout,
                ..dense_spec(p, q, q_comp, direction)
            }),
            arch,
        );
        compile(&KernelSpec::DenseWeights(precision), 90);
        if index < 6 {
            let cell = dense::CELLS[index / 2];
            let spec = points_spec(cell.dim(), [3, 7, 5][index / 2], num_comp, EVALS[index % 5], direction);
            compile(
                &KernelSpec::Points(PointsSpec {
                    weights: PointWeights::Cell(cell),
                    update,
                    precision,
                    ..spec
                }),
                [75, 90, 120][index / 2],
            );
        }
    }
}

fn compile(spec: &KernelSpec, arch: u32) {
    // Specs share their helpers.
    static COMPILED: Mutex<BTreeSet<(String, u32)>> = Mutex::new(BTreeSet::new());
    let is_new = |kernel: &Kernel| COMPILED.lock().unwrap().insert((kernel.name().to_owned(), arch));
    let jit = Jit::new(JitOptions::from_env().unwrap());
    for kernel in render(spec, arch).into_iter().filter(is_new) {
        let cubin = jit.compile(&kernel, Format::Cubin).unwrap_or_else(|error| panic!("{error}"));
        assert!(cubin.image.starts_with(b"\x7fELF"), "{}", kernel.name());
    }
}

/// An architecture that is newer than NVRTC gets the newest PTX that NVRTC has.
fn ptx_is_text() {
    let jit = Jit::new(JitOptions::from_env().unwrap());
    let spec = KernelSpec::Tensor(spec(shape(3, 2, 3, 1), MAPS[1]));
    for (arch, overlaps) in [(80, false), (90, true), (990, true)] {
        let kernel = render(&spec, arch).remove(0);
        let ptx = String::from_utf8(jit.compile(&kernel, Format::Ptx).unwrap().image).unwrap();
        assert!(ptx.contains(&format!(".entry {}(", kernel.name())) && !ptx.contains('\0'));
        // Launches from sm_90 on overlap the kernel before, so without this wait they would read stale input.
        assert_eq!(ptx.contains("griddepcontrol.wait"), overlaps);
    }
}
