//! Manifests name what the flags do, bad ones are refused with their line, and runs record them.

use std::fs;

use basisjit::{Device, Family, Manifest};

use crate::harness::{Suite, assert_error, tests};
use crate::oracle::{evaluate, shape, standard_basis};
use crate::process::{ON_CPU, Sandbox};

pub fn register(suite: &mut Suite) {
    tests!(suite.once(Nothing):
        keys_mean_what_flags_do, files_may_come_from_windows, mistakes_are_named_with_their_line, vast_ranges_are_refused,
        the_shipped_manifests_are_valid, commands_take_manifests, a_run_records_each_kernel_once, processes_share_a_record,
        recording_damages_no_file,
    );
}

const SAMPLE: &str = "# Two tables.\nformat = 1\narch = [\"sm_80\", 90]\n\n[[kernels]]\nfamily = \"tensor\"\np = \"2-3, 5\"\nq = \"p+2\"\n\
    num_comp = [1, 3]\nop = [\"grad_t\"]\nlayout = \"elem-major\"\n\n[[kernels]]\nfamily = \"dense\"\ncell = \"triangle\"\ndegree = 2\n\
    op = \"curl\"\nprecision = \"f32\"\nupdate = \"add\"\n";

fn keys_mean_what_flags_do() {
    let manifest = Manifest::parse(SAMPLE).unwrap();
    let tensor =
        [("p", "2,3,5"), ("q", "p+2"), ("num-comp", "1,3"), ("op", "grad_t"), ("layout", "elem-major")];
    let dense =
        [("p", "8"), ("q", "6"), ("dim", "2"), ("op", "curl"), ("precision", "f32"), ("update", "add")];
    let flags = [Manifest::from_flags(Family::Tensor, tensor), Manifest::from_flags(Family::Dense, dense)];
    assert_eq!(manifest.specs(), flags.map(|flags| flags.unwrap().specs().to_vec()).concat());
    assert_eq!((manifest.specs().len(), manifest.operations().len()), (12 + 1, 6 + 1));
    assert_eq!(manifest.archs().iter().map(|arch| arch.number()).collect::<Vec<_>>(), [80, 90]);
}

fn files_may_come_from_windows() {
    let (sandbox, windows) = (Sandbox::new(), format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n")));
    let shouted = ["tensor", "p+2", "grad_t", "elem-major", "triangle", "f32", "add", "sm_80", "\np ="]
        .iter()
        .fold(windows.clone(), |text, word| text.replace(word, &word.to_uppercase()));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [&b"# N\xe9d\xe9lec\n"[..], SAMPLE.as_bytes()].concat();
    let respelt = SAMPLE.replace("num_comp", "num-comp").replace("elem-major", "elem_major");
    for bytes in [windows.as_bytes(), shouted.as_bytes(), &utf16, &latin1, respelt.as_bytes()] {
        sandbox.write("m.toml", bytes);
        assert_eq!(
            Manifest::read(sandbox.path("m.toml")).unwrap().specs(),
            Manifest::parse(SAMPLE).unwrap().specs()
        );
    }
    sandbox.write("m.toml", windows.replace("degree", "order"));
    assert_error(Manifest::read(sandbox.path("m.toml")), &["m.toml, line 16:", "`order`"]);
}

fn mistakes_are_named_with_their_line() {
    let mistakes: [(&str, &str, usize, &[&str]); 19] = [
        ("num_comp", "components", 9, &["`components` is unknown", "num_comp"]),
        ("arch =", "archs =", 3, &["`archs` is unknown"]),
        ("sm_80", "ampere", 3, &["ampere", "sm_90"]),
        ("format = 1", "novelty = 0\nformat = 2", 3, &["the format is 2"]),
        ("[[kernels]]\nfamily = \"dense\"", "[[kernel]]\nfamily = \"dense\"", 13, &["`kernel` is unknown"]),
        ("family = \"dense\"", "famly = \"dense\"", 14, &["`famly` is unknown"]),
        ("family = \"dense\"", "", 13, &["`family` is missing"]),
        ("\"dense\"", "\"simplex\"", 14, &["simplex", "remap"]),
        ("2-3, 5", "2-3, 21", 7, &["P is 21", "20"]),
        ("p+2", "p+16", 8, &["Q is 21"]),
        ("[1, 3]", "[1, 0]", 9, &["NUM_COMP is 0"]),
        ("[1, 3]", "[]", 9, &["`num_comp` is empty"]),
        ("[1, 3]", "3.0", 9, &["`num_comp` is a float"]),
        ("q = \"p+2\"", "q = p+2", 8, &["not valid TOML"]),
        ("q = \"p+2\"", "P = 4", 8, &["`p` is given twice"]),
        ("p = \"2-3, 5\"", "", 5, &["`p` is missing"]),
        ("[\"grad_t\"]", "\"curl\"", 10, &["curl", "interp_t"]),
        ("degree = 2", "degree = 9", 16, &["degree is 9"]),
        ("layout = \"elem-major\"", "space = \"h1\"", 11, &["`space` is for dense"]),
    ];
    for (old, new, line, words) in mistakes {
        assert!(SAMPLE.contains(old));
        assert_error(
            Manifest::parse(&SAMPLE.replace(old, new)),
            &[&[&format!("line {line}:")[..]], words].concat(),
        );
    }
}

fn vast_ranges_are_refused() {
    // From P = 6 on, an operation has two kernels.
    let table = |comps| {
        format!("[[kernels]]\nfamily = 'tensor'\ndim = 1\np = '6-30'\nop = 'grad'\nnum_comp = '{comps}'\n")
    };
    assert_eq!(Manifest::parse(&table("1-1000")).unwrap().specs().len(), 50_000);
    assert_error(Manifest::parse(&(table("1-1000") + &table("1001"))), &["line 7:", "100000 kernels"]);
    let repeats = [("p", "1-2048"), ("q", "1-2048"), ("num_comp", "1-1024"), ("op", "weights")];
    assert_error(Manifest::from_flags(Family::Dense, repeats), &["combinations"]);
}

fn the_shipped_manifests_are_valid() {
    let files =
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/cache")).unwrap().map(|file| file.unwrap().path());
    let manifests: Vec<_> =
        files.filter(|path| path.is_file()).map(|path| Manifest::read(path).unwrap()).collect();
    for family in Family::ALL {
        assert!(
            manifests.iter().flat_map(Manifest::operations).any(|operation| operation.family == *family),
            "{family:?}"
        );
    }
}

fn commands_take_manifests() {
    let sandbox = Sandbox::new();
    sandbox.write("a.toml", "[[kernels]]\nfamily = 'tensor'\ndim = 1\np = 2\nop = 'grad'\n");
    sandbox.write("b.toml", "[kernels]\nfamily = 'dense'\nop = 'weights'\n");
    sandbox.write("bad.toml", "[[kernels]]\nfamily = 'tensor'\np = 0\n");
    sandbox.write("empty.toml", "");
    assert_eq!(
        sandbox.dumped("--manifest a.toml --manifest b.toml"),
        ["tensor_grad_1d_p2_q3_c1_f64", "dense_weights_f64"]
    );
    assert_eq!(
        sandbox.bench_rows("--manifest a.toml --num-elem 1000"),
        ["tensor,1,2,3,1,0,1000,grad,CPU,f64,default,0.04"]
    );
    sandbox.run("warmup --manifest bad.toml").expect(1, &["bad.toml, line 3: P is 0"]);
    sandbox.run("warmup --manifest none.toml").expect(1, &["cannot read none.toml"]);
    sandbox.run("warmup --manifest empty.toml").expect(1, &["no [[kernels]] table in empty.toml"]);
    for arguments in ["dump tensor --manifest a.toml", "dump --p 3 --manifest a.toml", "dump"] {
        sandbox.run(arguments).expect(2, &[]);
    }
}

fn use_order(device: &Device, q: usize) {
    let interp = standard_basis::<f64>(device, shape(1, 1, q, 1)).interp().unwrap();
    assert_eq!(evaluate(device, &interp, &[3.0]), vec![3.0; q]);
}

fn a_run_records_each_kernel_once() {
    let sandbox = Sandbox::new();
    let own =
        "# Mine.\r\n[[kernels]]\r\nfamily = 'tensor'\r\ndim = 1\r\np = 1\r\nq = '4-5' # no last newline";
    sandbox.write("used.toml", format!("\u{feff}{own}"));
    for orders in [[2, 4, 2], [5, 2, 2]] {
        let device = Device::cpu().recording_to(sandbox.path("used.toml"));
        orders.into_iter().for_each(|q| use_order(&device, q));
    }
    let added = "\n[[kernels]]\nfamily = \"tensor\"\nop = \"interp\"\nprecision = \"f64\"\ndim = 1\np = 1\nq = 2\nupdate = \"overwrite\"\n";
    assert_eq!(sandbox.read("used.toml"), format!("\u{feff}{own}{added}"));
}

fn processes_share_a_record() {
    let sandbox = Sandbox::new();
    std::thread::scope(|scope| {
        for run in 0..24 {
            let (sandbox, arguments) = (&sandbox, format!("apply --q {} u.npy -o {run}.npy", 1 + run / 2));
            scope.spawn(move || {
                sandbox.run_with(&arguments, &[ON_CPU, ("BASISJIT_RECORD", "used.toml")]).expect(0, &[])
            });
        }
    });
    assert_eq!(sandbox.read("used.toml").matches("[[kernels]]").count(), 12);
    assert_eq!(Manifest::read(sandbox.path("used.toml")).unwrap().specs().len(), 12);
}

fn recording_damages_no_file() {
    let sandbox = Sandbox::new();
    sandbox.write("other.toml", "[package]\nname = 'solver'\n");
    sandbox.write("inline.toml", "kernels = [{ family = 'tensor', p = 2 }]\n");
    // It names the first operation, but not the second.
    sandbox.write("single.toml", "[kernels]\nfamily = 'tensor'\ndim = 1\np = 2\nop = 'interp'\n");
    sandbox.write("wide.toml", [0xff, 0xfe, b'#', 0]);
    for name in ["u.npy", "other.toml", "inline.toml", "single.toml", "wide.toml", "none/used.toml"] {
        let before = fs::read(sandbox.path(name)).ok();
        sandbox
            .run_with(
                "bench tensor --dim 1 --p 2 --op interp,grad --num-elem 1",
                &[ON_CPU, ("BASISJIT_RECORD", name)],
            )
            .expect(1, &["cannot record", name]);
        assert_eq!(fs::read(sandbox.path(name)).ok(), before);
    }
}
