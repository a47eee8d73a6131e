//! Dumps, edited templates, and their errors.

use std::fs;

use basisjit::{Format, Jit, JitOptions, KernelSpec};

use crate::harness::{Suite, tests};
use crate::oracle::{MAPS, shape, spec};
use crate::process::{DERIVATIVE, DERIVATIVE_NAME, NO_NVRTC, ON_GPU, STRICT, Sandbox, read_npy};
use crate::specs::render;

pub fn register(suite: &mut Suite) {
    tests!(suite.once(Nothing): template_errors_name_the_file_and_line, template_folders_are_checked, sources_need_no_nvrtc);
    tests!(suite.once(RealNvrtc): dumps_tell_the_resources, spills_are_counted, compile_errors_show_the_lines);
    tests!(suite.once(Cuda): an_edited_template_takes_effect, a_run_dumps_what_it_uses);
}

fn line_of(text: &str, words: &str) -> usize {
    1 + text.lines().position(|line| line.contains(words)).unwrap()
}

fn template_errors_name_the_file_and_line() {
    for (mistake, word) in [
        ("{{ step.nothing }}", "nothing"),
        ("{% iff %}", "Unknown tag"),
        ("{% include \"tensor/none.cu\" %}", "tensor/none.cu"),
    ] {
        let sandbox = Sandbox::new();
        let edited =
            sandbox.edit_template("tensor/store.cu", "// Store the tile", &format!("// Store {mistake}"));
        let place = format!(
            "templates/tensor/store.cu.tera:{}:",
            line_of(&sandbox.read("templates/tensor/store.cu.tera"), mistake)
        );
        sandbox.run_with(&format!("dump {DERIVATIVE}"), &[edited]).expect(1, &[&place, word]);
    }
}

fn template_folders_are_checked() {
    let (sandbox, dump) = (Sandbox::new(), format!("dump {DERIVATIVE} --no-resources"));
    let embedded = sandbox.run(&dump).stdout;
    sandbox
        .run_with(&dump, &[("BASISJIT_TEMPLATE_DIR", "none")])
        .expect(1, &["cannot read templates from", "none"]);

    let folder = sandbox.edit_template("common/lines.cu", "\n", "\n");
    let saved_on_windows =
        format!("\u{feff}{}", sandbox.read("templates/common/lines.cu.tera").replace('\n', "\r\n"));
    sandbox.write("templates/common/lines.cu.tera", saved_on_windows);
    sandbox.write("templates/common/.#lines.cu.tera", "{% an editor's");
    let outcome = sandbox.run_with(&dump, &[folder]);
    assert_eq!((outcome.stdout, &*outcome.stderr), (embedded, ""));

    sandbox.write("templates/sweep.cu.tera", "");
    sandbox.write("templates/mine/extra.cu.tera", "// An extra for {{ name }}.");
    sandbox.edit_template(
        "tensor/apply.cu",
        "{% block body %}",
        "{% block body %}{% include \"mine/extra.cu\" %}",
    );
    let outcome =
        sandbox.run_with(&dump, &[folder]).printed(&[&format!("// An extra for {DERIVATIVE_NAME}.")]);
    assert_eq!(
        outcome.expect(0, &["templates/sweep.cu.tera replaces no template"]).stderr.lines().count(),
        1
    );
    sandbox.write("outer/templates/tensor/sweep.cu.tera", "");
    sandbox.write("outer/tensor/sweep.cu", "");
    let misplaced = sandbox.run_with(&dump, &[("BASISJIT_TEMPLATE_DIR", "outer")]);
    misplaced.expect(0, &["outer replaces no template", "outer/tensor/sweep.cu replaces no template"]);
    // Dumping them again keeps the edits.
    assert!(sandbox.read("templates/common/lines.cu.tera").contains('\r'));
}

fn sources_need_no_nvrtc() {
    let (sandbox, dump) = (Sandbox::new(), format!("dump {DERIVATIVE}"));
    sandbox
        .run_with(&dump, &[NO_NVRTC])
        .printed(&["__global__"])
        .expect(0, &["registers and spills are not known"]);
    sandbox.run_with(&format!("{dump} --emit ptx"), &[NO_NVRTC]).expect(1, &["cannot load NVRTC"]);
}

fn dumps_tell_the_resources() {
    let sandbox = Sandbox::new();
    let dump =
        |emit: &str| sandbox.run(&format!("dump {DERIVATIVE} --arch sm_90 --emit {emit}")).expect(0, &[]);
    let plan: toml::Table = dump("plan").stdout.parse().unwrap();
    let [registers, shared] =
        ["registers", "shared_bytes"].map(|key| plan["resources"][key].as_integer().unwrap());
    assert!((16..=64).contains(&registers) && plan["launch"]["shared_bytes"].as_integer() == Some(shared));
    for emit in ["cuda", "plan", "ptx", "cubin -o ."] {
        let expected = format!(
            "{DERIVATIVE_NAME}: {registers} registers, 0 bytes of spill stores and 0 of loads, 0 stack bytes, {shared} shared bytes\n"
        );
        assert_eq!(dump(emit).stderr, expected);
    }
}

/// With four blocks on a multiprocessor, a thread has too few registers for its 96 values in `f64`.
fn spills_are_counted() {
    let jit = Jit::new(JitOptions::from_env().unwrap());
    let default = render(&KernelSpec::Tensor(spec(shape(2, 32, 32, 1), MAPS[3])), 90).remove(0);
    let choices =
        [("threads", "384"), ("min_blocks", "4")].map(|(knob, value)| (knob.to_owned(), value.to_owned()));
    let cramped = jit.render_with(&default, &choices.clone().into()).unwrap();
    assert_eq!(cramped.choices(), choices.into());
    let resources = jit.compile(&cramped, Format::Cubin).unwrap().resources.unwrap();
    assert!(
        resources.registers < 192 && resources.spill_store_bytes > 0 && resources.spill_load_bytes > 0,
        "{resources}"
    );
}

fn compile_errors_show_the_lines() {
    let sandbox = Sandbox::new();
    let edited = sandbox.edit_template("tensor/store.cu", "  {\n", "  { int i = no_such_name;\n");
    let outcome = sandbox.run_with(&format!("dump {DERIVATIVE} --arch sm_90"), &[edited]);
    let (line, path) = (
        line_of(&outcome.stdout, "no_such_name"),
        outcome.stderr.rsplit("The full source is ").next().unwrap(),
    );
    assert_eq!(fs::read_to_string(path.trim_end()).unwrap() + "\n", outcome.stdout);
    let (before, wrong) = (
        format!(" {:4} |   // Store the tile", line - 1),
        format!("> {line:4} |   {{ int i = no_such_name;"),
    );
    outcome.expect(1, &["identifier \"no_such_name\" is undefined", &before, &wrong]);

    let outcome = sandbox
        .run_with(&format!("warmup {DERIVATIVE} --arch sm_90"), &[edited, ("BASISJIT_DUMP_DIR", "dumps")]);
    outcome.expect(1, &[&wrong, &format!("dumps/{DERIVATIVE_NAME}.sm_90.cu")]);
    assert!(sandbox.read(&format!("dumps/{DERIVATIVE_NAME}.sm_90.log")).contains("no_such_name"));
}

fn an_edited_template_takes_effect() {
    let sandbox = Sandbox::new();
    let doubling = sandbox.edit_template("tensor/store.cu", "] = source[", "] = 2 * source[");
    sandbox
        .run_with("apply --op grad --q 2 --quadrature lobatto u.npy -o v.npy", &[ON_GPU, doubling])
        .expect(0, &[]);
    assert_eq!(read_npy::<f64>(&sandbox.path("v.npy")).1, [-4.0, 4.0, 4.0, 4.0]);
    sandbox.differentiate(&[]).expect(0, &[]);
}

fn a_run_dumps_what_it_uses() {
    let (sandbox, arch) = (Sandbox::new(), basisjit::gpus().unwrap()[0].arch().unwrap());
    let dumped = |folder: &str, mode: &[(&str, &str)]| {
        sandbox.differentiate(&[&[("BASISJIT_DUMP_DIR", folder)], mode].concat()).expect(0, &[]);
        let name = |path: &std::path::PathBuf| path.file_name().unwrap().to_str().unwrap().to_owned();
        sandbox.files(folder).iter().map(name).collect::<Vec<_>>()
    };
    let [source, log, plan] =
        ["cu", "log", "toml"].map(|extension| format!("{DERIVATIVE_NAME}.{arch}.{extension}"));
    assert_eq!(dumped("my \"odd\" dumps/é", &[]), [source.clone(), log, plan.clone()]);
    let printed = sandbox.run(&format!("dump {DERIVATIVE} --arch {arch}")).stdout;
    assert_eq!(sandbox.read(&format!("my \"odd\" dumps/é/{source}")) + "\n", printed);

    // The cache is as it would be without them.
    let (entry, bytes) = (sandbox.entries().remove(0), fs::read(&sandbox.entries()[0]).unwrap());
    assert_eq!(dumped("strict", &[STRICT]), [source, plan]);
    fs::remove_file(&entry).unwrap();
    assert!(sandbox.differentiate(&[]).compiled() && fs::read(&entry).unwrap() == bytes);
    sandbox.differentiate(&[("BASISJIT_DUMP_DIR", "u.npy")]).expect(1, &["cannot write to the dump folder"]);
}
