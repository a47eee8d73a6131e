//! The `basisjit` command.

use std::fs;

use crate::harness::{Suite, assert_close, tests};
use crate::process::{Sandbox, read_npy};

pub fn register(suite: &mut Suite) {
    tests!(suite.once(Nothing):
        apply_gives_numpy_shapes, apply_reads_any_float_file, apply_refuses_bad_files, wrong_calls_exit_with_2,
        dump_is_the_same_in_every_process, dump_names_its_files, bench_writes_a_row_for_each_case,
    );
    #[cfg(unix)]
    tests!(suite.once(Nothing): apply_writes_through_links);
    #[cfg(unix)]
    tests!(suite.once(NamedNvrtc): nvrtc_may_be_a_link);
    tests!(suite.once(RealNvrtc): dump_compiles, warmup_builds_every_variant);
}

/// Two components of three bilinear elements, as [comp, elem, y, x]: (1 + comp) × (elem + x + 2y) at x, y = ±1.
const SHAPE: [usize; 4] = [2, 3, 2, 2];

fn value([comp, elem, y, x]: [usize; 4]) -> f64 {
    (1 + comp) as f64 * (elem as f64 + (2.0 * x as f64 - 1.0) + 2.0 * (2.0 * y as f64 - 1.0))
}

fn values(fortran_order: bool) -> impl Iterator<Item = f64> {
    let index = move |i: usize| {
        if fortran_order {
            [i % 2, i / 2 % 3, i / 6 % 2, i / 12]
        } else {
            [i / 12, i / 4 % 3, i / 2 % 2, i % 2]
        }
    };
    (0..24).map(index).map(value)
}

/// At one point for each element: [dir, comp, elem, 1, 1].
const GRADIENT: [f64; 12] = [1.0, 1.0, 1.0, 2.0, 2.0, 2.0, 2.0, 2.0, 2.0, 4.0, 4.0, 4.0];

fn apply_gives_numpy_shapes() {
    let sandbox = Sandbox::new();
    sandbox.write_npy(
        "f.npy",
        "<f8",
        false,
        &SHAPE,
        &values(false).flat_map(f64::to_le_bytes).collect::<Vec<_>>(),
    );
    let apply = |arguments: &str, name: &str| {
        assert_eq!(sandbox.run(&format!("apply {arguments} -o {name}")).expect(0, &[]).stdout, "");
        read_npy::<f64>(&sandbox.path(name))
    };
    assert_eq!(apply("--q 1 f.npy", "mid.npy"), (vec![2, 3, 1, 1], vec![0.0, 1.0, 2.0, 0.0, 2.0, 4.0]));
    assert_eq!(apply("--q 1 --op grad f.npy", "grad.npy"), (vec![2, 2, 3, 1, 1], GRADIENT.to_vec()));

    let (shape, spread) = apply("--p 2 --op interp_t mid.npy", "mid.npy");
    assert_eq!((&shape[..], &spread[4..8]), (&SHAPE[..], &[0.25; 4][..]));
    let (shape, back) = apply("--p 2 --op GRAD_T grad.npy", "back.npy");
    assert_eq!((&shape[..], &back[..4]), (&SHAPE[..], &[-0.75, -0.25, 0.25, 0.75][..]));
    // On Gauss nodes the same values are √3 times as steep.
    let (_, steeper) = apply("--q 1 --op grad --nodes gauss f.npy", "steep.npy");
    assert_close(&steeper, &GRADIENT.map(|slope| slope * 3_f64.sqrt()), 1e-14);
}

fn apply_reads_any_float_file() {
    let sandbox = Sandbox::new();
    for dtype in ["<f8", ">f8", "<f4", ">f4", "<f2", ">f2"] {
        for fortran_order in [false, true] {
            let encode = |value: f64| {
                let mut bytes = match &dtype[1..] {
                    "f8" => value.to_le_bytes().to_vec(),
                    "f4" => (value as f32).to_le_bytes().to_vec(),
                    _ => npyz::half::f16::from_f64(value).to_le_bytes().to_vec(),
                };
                if dtype.starts_with('>') {
                    bytes.reverse();
                }
                bytes
            };
            sandbox.write_npy(
                "f.npy",
                dtype,
                fortran_order,
                &SHAPE,
                &values(fortran_order).flat_map(encode).collect::<Vec<_>>(),
            );
            sandbox
                .run_with("apply --q 1 --op grad f.npy -o g.npy", &[("BASISJIT_DEVICE", "cpu")])
                .expect(0, &[]);
            let path = sandbox.path("g.npy");
            let result = match &dtype[1..] {
                "f8" => read_npy::<f64>(&path).1,
                _ => read_npy::<f32>(&path).1.into_iter().map(f64::from).collect(),
            };
            assert_eq!(result, GRADIENT, "{dtype}, Fortran order: {fortran_order}");
        }
    }
    sandbox.run("apply --q 1 --op grad --precision f64 f.npy -o g.npy").expect(0, &[]);
    assert_eq!(read_npy::<f64>(&sandbox.path("g.npy")).1, GRADIENT);
}

fn apply_refuses_bad_files() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("out.npy"), "older result").unwrap();
    fs::write(sandbox.path("text.npy"), "1.0, 2.0, 3.0\n").unwrap();
    sandbox.write_npy("ints.npy", "<i8", false, &[1, 1, 2], &[0; 16]);
    sandbox.write_npy("cut.npy", "<f8", false, &[1, 2, 2], &[0; 31]);
    sandbox.write_npy("huge.npy", "<f8", false, &[1, 1 << 40, 2], &[0; 16]);
    sandbox.write_npy("absurd.npy", "<f8", false, &[1, 1 << 63, 2], &[]);
    sandbox.write_npy("flat.npy", "<f8", false, &[2, 2], &[0; 32]);
    sandbox.write_npy("oblong.npy", "<f8", false, &[1, 1, 2, 3], &[0; 48]);
    sandbox.write_npy("long.npy", "<f8", false, &[1, 1, 33], &[0; 264]);
    sandbox.write_npy("dirs.npy", "<f8", false, &[2, 1, 1, 2], &[0; 32]);
    sandbox.write_npy("vast.npy", "<f8", false, &[1, 1, 1], &1e300_f64.to_le_bytes());
    let files = || fs::read_dir(sandbox.path("")).unwrap().count();
    let before = files();

    let calls: [(&str, &[&str]); 12] = [
        ("--q 2 none.npy", &["cannot open none.npy"]),
        ("--q 2 text.npy", &["text.npy is not a NumPy"]),
        ("--q 2 ints.npy", &["ints.npy", "<i8", "float64"]),
        ("--q 2 cut.npy", &["cut.npy ends before"]),
        ("--q 2 huge.npy", &["huge.npy ends before"]),
        ("--q 2 absurd.npy", &["absurd.npy"]),
        ("--q 2 flat.npy", &["[2, 2]", "[comp, elem"]),
        ("--q 2 oblong.npy", &["[2, 3]", "alike"]),
        ("--q 2 long.npy", &["long.npy", "[1, 1, 33]", "P is 33"]),
        ("--q 2 --precision f32 vast.npy", &["vast.npy", "1e300", "overflows f32"]),
        ("--p 2 --op grad_t dirs.npy", &["2 directions", "1D"]),
        ("--q 2 --p 4 u.npy", &["--p is 4", "u.npy has 3"]),
    ];
    for (arguments, words) in calls {
        sandbox
            .run_with(&format!("apply {arguments} -o out.npy"), &[("BASISJIT_DEVICE", "cpu")])
            .expect(1, words);
    }
    assert_eq!((files(), fs::read(sandbox.path("out.npy")).unwrap()), (before, b"older result".to_vec()));
    sandbox.run("apply --q 2 u.npy -o none/out.npy").expect(1, &["cannot write none/out.npy"]);
}

#[cfg(unix)]
fn apply_writes_through_links() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("target.npy"), "older result").unwrap();
    std::os::unix::fs::symlink("target.npy", sandbox.path("link.npy")).unwrap();
    sandbox.run("apply --q 1 u.npy -o link.npy").expect(0, &[]);
    assert!(sandbox.path("link.npy").is_symlink());
    assert_eq!(read_npy::<f64>(&sandbox.path("target.npy")).1, [0.0, 0.0]);

    std::os::unix::fs::symlink("later.npy", sandbox.path("dangling.npy")).unwrap();
    sandbox.run("apply --q 1 u.npy -o dangling.npy").expect(0, &[]);
    assert_eq!(read_npy::<f64>(&sandbox.path("later.npy")).1, [0.0, 0.0]);
    for name in ["-", "/dev/stdout"] {
        sandbox.run(&format!("apply --q 1 u.npy -o {name}")).printed(&["NUMPY"]);
    }
}

fn wrong_calls_exit_with_2() {
    let sandbox = Sandbox::new();
    for (arguments, word) in [
        ("", "Usage"),
        ("dump simplex --p 2", "tensor"),
        ("dump tensor", "--p"),
        ("dump tensor --p 8-2", "ascending"),
        ("dump tensor --p 2 --q p*2", "p+1"),
        ("dump tensor --p 2 --q p-2", "Q is 0"),
        ("dump tensor --p 2-999999999999", "Q is 21"),
        ("dump tensor --p 2 --op curl", "interp_t"),
        ("dump tensor --p 2 --arch hopper", "sm_90"),
        ("dump tensor --p 2 --arch sm_60", "too old"),
        ("dump tensor --p 2 --emit cubin", "-o"),
        ("warmup tensor --p 1-20 --q 1-20 --num-comp 1-1024 --arch 90", "100000 kernels"),
        ("bench tensor --p 2 --num-elem 0", "--num-elem"),
        ("apply u.npy -o v.npy", "--q"),
        ("apply --op grad_t --q 3 u.npy -o v.npy", "--p"),
        ("apply --q 33 u.npy -o v.npy", "Q is 33"),
    ] {
        assert_eq!(sandbox.run(arguments).expect(2, &[word]).stdout, "");
    }
}

/// Otherwise no later process would hit the cache.
fn dump_is_the_same_in_every_process() {
    let sandbox = Sandbox::new();
    let dump = || {
        sandbox.run("dump tensor --dim 1-3 --p 2,7 --num-comp 3 --layout comp-major,elem-major --arch sm_90 --no-resources")
    };
    let first = dump()
        .printed(&["BASIS_P_1D = 7;", "BASIS_Q_1D = 8;", "BASIS_DIM = 2;", "BASIS_NUM_COMP = 3;"])
        .stdout;
    assert!(!first.contains("#include"));
    assert!((0..5).all(|_| dump().stdout == first));
}

fn dump_names_its_files() {
    let sandbox = Sandbox::new();
    let outcome =
        sandbox.run("dump tensor --dim 2 --p 2,6 --q p --op grad_t,weights --emit plan --arch 80 -o plans");
    let names = [
        "plans/tensor_grad_t_2d_p2_q2_c1_f64.sm_80.toml",
        "plans/tensor_weights_2d_q2_f64.sm_80.toml",
        "plans/tensor_grad_t_2d_p6_q6_c1_f64_folded.sm_80.toml",
        "plans/tensor_grad_t_2d_p6_q6_c1_f64.sm_80.toml",
        "plans/tensor_weights_2d_q6_f64.sm_80.toml",
    ];
    assert_eq!(outcome.expect(0, &[]).stdout.lines().collect::<Vec<_>>(), names);
    assert!(
        names.iter().all(|name| fs::read_to_string(sandbox.path(name)).unwrap().contains("shared_bytes = "))
    );
}

fn bench_writes_a_row_for_each_case() {
    let sandbox = Sandbox::new();
    let arguments =
        "bench tensor --dim 2 --p 2 --op grad --update overwrite,add --num-elem 1000 --csv out.csv";
    sandbox.run_with(arguments, &[("BASISJIT_DEVICE", "cpu")]).printed(&["a copy reads and writes", "GB/s"]);
    let csv = fs::read_to_string(sandbox.path("out.csv")).unwrap();
    let starts = [
        "family,dim,p,q,num_comp,points_per_elem,num_elem,op,device,precision,variant,megabytes,ms,",
        "tensor,2,2,3,1,0,1000,grad,CPU,f64,default,0.176,",
        "tensor,2,2,3,1,0,1000,grad,CPU,f64,add,0.32,",
    ];
    assert!(
        csv.lines().count() == 3 && csv.lines().zip(starts).all(|(line, start)| line.starts_with(start)),
        "{csv}"
    );
    let piped =
        sandbox.run_with(&arguments.replace("out.csv", "-"), &[("BASISJIT_DEVICE", "cpu")]).printed(&starts);
    assert!(starts.iter().all(|start| piped.stdout.matches(start).count() == 1), "{piped:#?}");
    sandbox.run("bench tensor --p 2 --libceed ./none.so").expect(1, &["cannot load libCEED", "none.so"]);
}

fn dump_compiles() {
    let sandbox = Sandbox::new();
    sandbox
        .run("dump tensor --p 2 --op grad --emit ptx --arch sm_86")
        .printed(&[".target sm_86", "fma.rn.f64"]);
    sandbox.run("dump tensor --p 2 --op grad --emit cubin --arch sm_90 -o .").expect(0, &[]);
    assert!(
        fs::read(sandbox.path("tensor_grad_3d_p2_q3_c1_f64.sm_90.cubin")).unwrap().starts_with(b"\x7fELF")
    );
    assert!(sandbox.entries().is_empty());
}

/// NVRTC's companion library lies beside the real file.
#[cfg(unix)]
fn nvrtc_may_be_a_link() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(
        basisjit::JitOptions::from_env().unwrap().nvrtc.unwrap(),
        sandbox.path("link.so"),
    )
    .unwrap();
    sandbox
        .run_with("dump tensor --p 2 --op weights --emit ptx", &[("BASISJIT_NVRTC", "./link.so")])
        .printed(&[".entry"]);
}

/// For each of two architectures, overwriting and adding: one kernel at P = 2, and two at P = 6.
fn warmup_builds_every_variant() {
    let sandbox = Sandbox::new();
    let warmup =
        |flags: &str| sandbox.run(&format!("warmup tensor --dim 1 --op grad --arch sm_80,sm_90 {flags}"));
    warmup("--p 2,6 --jobs 2").printed(&["12 compiled, 0 found, 0 failed"]);
    warmup("--p 2-3").printed(&["4 compiled, 4 found, 0 failed"]);
    assert_eq!(sandbox.entries().len(), 16);
}
