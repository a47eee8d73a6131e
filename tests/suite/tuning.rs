//! Every plan on offer is right, and only `tune` stores one.

use std::collections::BTreeMap;
use std::mem::ManuallyDrop;

use basisjit::{
    Arch, Choices, DenseSpec, Device, Direction, Jit, JitOptions, Kernel, KernelSpec, Layout, Manifest,
    PointsSpec, Precision, RemapSpec, TensorSpec, Tuned, Tuning, Update,
};
use fastrand::Rng;

use crate::harness::{Suite, tests};
use crate::operator::applies::random_case;
use crate::oracle::{Case, MAPS, shape, spec};
use crate::points::oracle::{EVALS, shuffled};
use crate::process::{DERIVATIVE, DERIVATIVE_NAME, NO_NVRTC, ON_CPU, STRICT, Sandbox};
use crate::specs::{dense_spec, points_spec};

pub fn register(suite: &mut Suite) {
    tests!(suite.on_devices(Cuda): any_choices_are_right, any_choices_are_right_for_operators);
    tests!(suite.once(Nothing): the_built_in_table_fits_the_planners, stored_tables_overrule_it, it_needs_a_gpu);
    tests!(suite.once(Cuda): a_damaged_table_is_passed_over_and_kept);
    tests!(suite.once(Emulator): a_clear_winner_is_stored_and_used, wrong_plans_are_never_stored, every_family_can_be_tuned);
}

/// A knob's options can depend on those before it.
fn with_random_choices(jit: &Jit, mut kernel: Kernel, generator: &mut Rng) -> Choices {
    for index in 0.. {
        let Some(knob) = kernel.knobs().get(index) else { break };
        let mut choices = kernel.choices();
        choices.extend(
            knob.others
                .get(generator.usize(..=knob.others.len()))
                .map(|value| (knob.name.to_owned(), value.clone())),
        );
        kernel = jit.render_with(&kernel, &choices).unwrap();
    }
    kernel.choices()
}

fn random_spec(turn: usize, generator: &mut Rng) -> KernelSpec {
    let mut pick = |options: std::ops::RangeInclusive<usize>| generator.usize(options);
    let (update, precision) =
        ([Update::Overwrite, Update::Add][pick(0..=1)], [Precision::F64, Precision::F32][pick(0..=1)]);
    let (layout, direction) = ([Layout::CompMajor, Layout::ElemMajor][pick(0..=1)], MAPS[pick(0..=3)].1);
    let (dim, num_comp) = ([1, 2, 2, 3, 3][pick(0..=4)], pick(1..=3));
    let most = [8, if dim == 3 { 16 } else { 24 }][pick(0..=1)];
    match turn % 3 {
        0 => {
            let base = spec(shape(dim, pick(1..=most), pick(1..=most), num_comp), MAPS[pick(0..=3)]);
            KernelSpec::Tensor(TensorSpec { update, precision, layout, ..base })
        }
        1 => {
            let base = dense_spec(pick(1..=most * most), pick(1..=most * most), dim, direction);
            KernelSpec::Dense(DenseSpec { update, precision, layout, num_comp, ..base })
        }
        _ => {
            let base = points_spec(dim, pick(2..=most * 3 / 4), num_comp, EVALS[pick(0..=5)], direction);
            KernelSpec::Points(PointsSpec { update, precision, layout, ..base })
        }
    }
}

/// Closing it would wait for the whole GPU, and so break another test's graph capture.
fn tuned_at_random(
    device: &Device,
    sandbox: &Sandbox,
    specs: &[KernelSpec],
    generator: &mut Rng,
) -> ManuallyDrop<Device> {
    let (gpu, jit) = (device.gpu().unwrap(), device.jit().unwrap());
    let (mut tuning, mut options) = (Tuning::default(), JitOptions::from_env().unwrap());
    for kernel in specs.iter().flat_map(|spec| jit.render(spec, gpu.arch().unwrap()).unwrap()) {
        let name = kernel.name().to_owned();
        tuning
            .kernels
            .insert(name, Tuned { choices: with_random_choices(jit, kernel, generator), ..Tuned::default() });
    }
    (options.cache_dir, options.tuning) = (Some(sandbox.path("cache")), Some(tuning));
    ManuallyDrop::new(Device::cuda_with(gpu.ordinal, options).unwrap())
}

fn any_choices_are_right_for_operators(device: &Device) {
    let (sandbox, mut generator) =
        (Sandbox::new(), Rng::with_seed(31 + device.gpu().unwrap().ordinal as u64));
    let cases: Vec<_> = (0..crate::harness::num_cases() / 6).map(|_| random_case(&mut generator)).collect();
    let specs: Vec<_> = cases.iter().map(|case| KernelSpec::Operator(case.spec())).collect();
    let tuned = tuned_at_random(device, &sandbox, &specs, &mut generator);
    cases.into_iter().for_each(|case| case.check::<f64>(&tuned));
}

fn any_choices_are_right(device: &Device) {
    let (gpu, sandbox) = (device.gpu().unwrap(), Sandbox::new());
    let cases = crate::harness::num_cases() / 5;
    let mut generator = Rng::with_seed(11 + gpu.ordinal as u64);
    let mut specs: Vec<_> = (0..cases).map(|turn| random_spec(turn, &mut generator)).collect();
    let (p, update, precision) = (generator.usize(2..=5), Update::Overwrite, Precision::F64);
    let remap = |direction| KernelSpec::Remap(RemapSpec { dim: 2, p, direction, update, precision });
    specs.extend([Direction::Forward, Direction::Transpose].map(remap));

    let tuned = tuned_at_random(device, &sandbox, &specs, &mut generator);
    for spec in specs {
        match spec {
            KernelSpec::Tensor(spec) => {
                let values = spec.shape.num_nodes().max(spec.shape.num_points());
                let num_elem = (3000 * gpu.multiprocessors / values).clamp(2, 1500 * gpu.multiprocessors) + 1;
                Case { spec, num_elem, symmetric: generator.bool() }.check(&tuned);
            }
            KernelSpec::Dense(spec) => {
                crate::dense::applies::check(&tuned, spec, 1 + 40 * gpu.multiprocessors)
            }
            KernelSpec::Points(spec) => {
                for (num_elem, most) in [(60, 3), (5, 400)] {
                    let counts: Vec<_> = (0..num_elem).map(|_| generator.usize(..=most)).collect();
                    crate::points::oracle::Case { spec, num_elem, elements: shuffled(&counts) }.check(&tuned);
                }
            }
            _ => crate::remap::applies::check_order(&tuned, p),
        }
    }
}

/// Otherwise a row would silently do nothing.
fn the_built_in_table_fits_the_planners() {
    let manifest = Manifest::read(concat!(env!("CARGO_MANIFEST_DIR"), "/cache/tuning/kernels.toml")).unwrap();
    let jit = Jit::new(JitOptions::default());
    let tuned = |arch| {
        let kernels = manifest.specs().iter().flat_map(|spec| jit.render(spec, arch).unwrap());
        let rows = kernels.map(|kernel| (kernel.name().to_owned(), kernel.choices()));
        rows.filter(|(_, choices)| !choices.is_empty()).collect::<BTreeMap<_, _>>()
    };
    let table = Tuning::built_in(Arch::SM_90).kernels;
    assert!(!table.is_empty() && tuned(Arch::new(80).unwrap()).is_empty());
    assert_eq!(tuned(Arch::SM_90), table.into_iter().map(|(name, row)| (name, row.choices)).collect());
}

fn table(choices: &str) -> String {
    format!(
        "format = 1\n[kernels.{DERIVATIVE_NAME}]\ngpu = 'Some GPU'\nspeedup = 1.1\nchoices = {{ {choices} }}\n"
    )
}

fn stored_tables_overrule_it() {
    let sandbox = Sandbox::new();
    let plan = |arch: &str| {
        sandbox
            .run(&format!("dump {DERIVATIVE} --emit plan --no-resources --arch {arch}"))
            .expect(0, &[])
            .stdout
    };
    let defaults = ["sm_80", "sm_90"].map(plan);
    sandbox.write("cache/tuning/sm_90.toml", table("threads = 64"));
    assert!(
        plan("sm_90").contains("[tuned]\nthreads = \"64\"\n\n[launch]\nthreads = 64\n")
            && plan("sm_80") == defaults[0]
    );
    // As another release might have left it.
    sandbox.write("cache/tuning/sm_90.toml", table("threads = '4096', retired = 'true'"));
    assert_eq!(plan("sm_90"), defaults[1]);

    let (mut options, (name, _)) =
        (JitOptions::default(), Tuning::built_in(Arch::SM_90).kernels.pop_first().unwrap());
    options.cache_dir = Some(sandbox.path("cache"));
    let edit = |tuning: &mut Tuning| _ = tuning.kernels.insert(name.clone(), Tuned::default());
    Jit::new(options.clone()).cache().unwrap().edit_tuning(Arch::SM_90, edit).unwrap();
    assert!(sandbox.read("cache/tuning/sm_90.toml").contains("retired"));
    let manifest = Manifest::read(concat!(env!("CARGO_MANIFEST_DIR"), "/cache/tuning/kernels.toml")).unwrap();
    let jit = Jit::new(options);
    let mut kernels = manifest.specs().iter().flat_map(|spec| jit.render(spec, Arch::SM_90).unwrap());
    assert_eq!(kernels.find(|kernel| kernel.name() == name).unwrap().choices(), Choices::new());
}

fn it_needs_a_gpu() {
    Sandbox::new().run_with("tune tensor --p 2", &[ON_CPU]).expect(1, &["tuning needs a GPU"]);
}

fn a_damaged_table_is_passed_over_and_kept() {
    let (sandbox, arch) = (Sandbox::new(), basisjit::gpus().unwrap()[0].arch().unwrap());
    let name = format!("cache/tuning/{arch}.toml");
    for (text, reason) in
        [("format = 1\n[kernels\n", "line 2"), ("format = 2\nnovelty = 1\n", "its format is 2")]
    {
        sandbox.write(&name, text);
        sandbox.differentiate(&[]).expect(0, &["cannot read the tuning table", reason]);
        sandbox.run(&format!("tune {DERIVATIVE}")).expect(1, &[reason]);
        assert!(sandbox.run("cache verify").expect(1, &[]).stdout.contains(reason));
        sandbox.run("cache prune").expect(0, &[]);
        assert_eq!(sandbox.read(&name), text);
    }
}

/// Every plan but those of 64 threads is made to dawdle, and those to do as `fast` says.
fn rig(sandbox: &Sandbox, fast: &str) -> (&'static str, &'static str) {
    let start = format!(
        "{{% block body %}}if (THREADS == 64) {{ {fast} }} else for (volatile int i = 0; i < 2000; i = i + 1);"
    );
    sandbox.edit_template("tensor/apply.cu", "{% block body %}", &start)
}

fn a_clear_winner_is_stored_and_used() {
    let sandbox = Sandbox::new();
    let rigged = rig(&sandbox, "");
    sandbox.differentiate(&[rigged]).expect(0, &[]);
    assert!(!sandbox.path("cache/tuning").exists());

    sandbox.run_with(&format!("tune {DERIVATIVE} --num-elem 100"), &[rigged]).printed(&[
        "stored",
        "threads = 64",
        "1 of 1 kernels",
    ]);
    // The candidates have left no trace, and the winner has been compiled.
    assert_eq!(sandbox.entries().len(), 2);
    sandbox.differentiate(&[rigged, STRICT, NO_NVRTC, ("BASISJIT_DUMP_DIR", "dumps")]).expect(0, &[]);
    assert!(sandbox.read(&format!("dumps/{DERIVATIVE_NAME}.sm_90.cu")).contains("THREADS = 64;"));

    sandbox.run("cache clear").expect(0, &[]);
    sandbox.run_with(&format!("warmup {DERIVATIVE} --arch sm_90"), &[rigged]).printed(&["1 compiled"]);
    assert!(!sandbox.differentiate(&[rigged]).compiled());
    assert_eq!(sandbox.run("cache list --json").json()["tuning"][0]["kernels"], 1);
}

fn wrong_plans_are_never_stored() {
    // The second is wrong only on the large problem, and the third does not compile.
    for fast in ["return;", "if (num_elem > 50) return;", "static_assert(THREADS != 64);"] {
        let sandbox = Sandbox::new();
        let outcome = sandbox.run_with(&format!("tune {DERIVATIVE} --num-elem 100"), &[rig(&sandbox, fast)]);
        outcome.expect(1, &["is wrong with", "\"threads\": \"64\"", "passed over"]);
        assert!(
            !std::fs::read_to_string(sandbox.path("cache/tuning/sm_90.toml"))
                .is_ok_and(|text| text.contains("\"64\""))
        );
    }
}

fn every_family_can_be_tuned() {
    let sandbox = Sandbox::new();
    for (kernels, names) in [
        ("tensor --dim 1 --p 6 --op interp --asymmetric", &["tensor_interp_1d_p6_q7_c1_f64 "][..]),
        ("dense --p 3 --op interp_t", &["dense_t_p3_q3x1_f64 "]),
        ("sources --dim 1 --p 2 --op sum --points-per-elem 2", &["points_source_t_1d_p2_c1_f64_sparse "]),
        (
            "remap --dim 1 --p 2 --op interp --levels 4 --targets 5 --fields 2 --points-per-elem 3",
            &["_direct ", "_tiles "],
        ),
        ("operator --dim 2 --p 2 --op mass --geometry trilinear,curved", &["_trilinear ", "_stored "]),
        // These sizes launch only one of the two kernels.
        ("remap --dim 1 --p 2 --op interp --targets 1 --fields 2 --points-per-elem 3", &["_direct "]),
        ("points --dim 1 --p 2 --op interp --num-points 9", &["_sparse "]),
    ] {
        let total = format!(" of {} kernels", names.len());
        sandbox.run(&format!("tune {kernels} --num-elem 20")).printed(names).printed(&[&total]);
    }
}
