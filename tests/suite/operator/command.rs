//! Operators in manifests and in the subcommands.

use basisjit::GeometryForm::Stored;
use basisjit::{BuiltIn, Device, Expression, KernelSpec, Manifest};

use super::forms::Form;
use super::problem::Case;
use crate::harness::{Suite, assert_error, tests};
use crate::oracle::shape;
use crate::process::{NO_NVRTC, ON_GPU, Sandbox};

pub fn register(suite: &mut Suite) {
    tests!(suite.once(Nothing):
        a_recording_carries_the_expression, stored_expressions_stay_readable, bad_expressions_name_the_statement,
        bench_covers_every_call, wrong_calls_name_the_cause,
    );
    tests!(suite.once(Cuda): a_recorded_expression_is_warmed);
}

fn expressions(manifest: &Manifest) -> Vec<Expression> {
    let of_spec = |spec: &KernelSpec| {
        if let KernelSpec::Operator(spec) = spec { Some(spec.expression.clone()) } else { None }
    };
    manifest.specs().iter().filter_map(of_spec).collect()
}

fn record(sandbox: &Sandbox, forms: &[Form]) -> Vec<Expression> {
    let device = Device::cpu().recording_to(sandbox.path("used.toml"));
    let build = |&form| {
        Case::new(form, shape(2, 2, 3, 1), Stored).problem().operator::<f64>(&device).expression().clone()
    };
    forms.iter().map(build).collect()
}

fn a_recording_carries_the_expression() {
    let sandbox = Sandbox::new();
    let built = record(&sandbox, &Form::all());
    let read = expressions(&Manifest::read(sandbox.path("used.toml")).unwrap());
    assert!(read.len() == built.len() && built.iter().all(|expression| read.contains(expression)));
    assert_eq!(sandbox.read("used.toml").matches("expression").count(), built.len() - BuiltIn::ALL.len());
}

fn a_recorded_expression_is_warmed() {
    let sandbox = Sandbox::new();
    record(&sandbox, &[Form::Reaction]);
    sandbox.run("warmup --manifest used.toml").printed(&[" 0 found, 0 failed"]);
    let bench = "bench --manifest used.toml --num-elem 4 --geometry affine,trilinear,curved";
    sandbox.run_with(bench, &[ON_GPU, NO_NVRTC]).printed(&["custom_affine", "custom_curved"]);
}

fn parse(statements: &str) -> basisjit::Result<Manifest> {
    Manifest::parse(&format!(
        "format = 1\n[[kernels]]\nfamily = 'operator'\ndim = 2\np = 2\nexpression = [{statements}]"
    ))
}

/// Users keep manifests, so this text must never stop meaning this.
fn stored_expressions_stay_readable() {
    let read = parse("'t0 = mul data0 u0_x', 't1 = mul data0 u0_y', 'v0_x = t0', 'v0_y = t1'").unwrap();
    assert_eq!(expressions(&read)[0].built_in(), Some(BuiltIn::VariableDiffusion));
    let unary = "neg abs floor sqrt cbrt exp exp_m1 ln ln_1p sin cos tan asin acos atan sinh cosh tanh";
    for (names, operands) in
        [(unary, "u0"), ("add sub mul div min max powf atan2 lt le", "param1 u0"), ("select", "u0 -inf 1e-5")]
    {
        for name in names.split(' ') {
            let text = expressions(&parse(&format!("'v0 = {name} {operands}'")).unwrap())[0].to_string();
            assert_eq!(text, format!("t0 = {name} {operands}, v0 = t0"));
        }
    }
}

fn bad_expressions_name_the_statement() {
    for (statement, words) in [
        ("v0 u0", "no `=`"),
        ("v0 = erf u0", "`erf` is unknown"),
        ("v0 = add u0", "it takes 2"),
        ("v0 = u0_z", "`u0_z` is no input"),
        ("v0 = u0);exit(", "is no input"),
        ("v1 = u0", "`v1` is neither"),
        ("v0_x = u0", "a second time"),
    ] {
        assert_error(parse(&format!("'v0_x = u0', '{statement}'")), &[statement, words]);
    }
}

fn bench_covers_every_call() {
    let sandbox = Sandbox::new();
    let rows = |flags: &str| {
        let rows = sandbox.bench_rows(&format!("operator --p 2 --num-elem 27 {flags}"));
        rows.iter()
            .map(|row| [7, 10].map(|index| row.split(',').nth(index).unwrap()).join(" "))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        rows("--op diffusion --q p,p+1"),
        ["bp5_trilinear default", "bp5_curved default", "bp3_trilinear default", "bp3_curved default"]
    );
    assert_eq!(
        rows("--op elasticity --geometry affine --call diagonal,setup"),
        ["elasticity_affine diagonal", "elasticity_affine setup"]
    );
    assert_eq!(rows("--op mass --geometry curved --renumbered"), ["bp1_curved renumbered"]);
    assert_eq!(
        rows("--op mass --geometry curved --num-comp 3 --comp-order interleaved"),
        ["bp2_curved interleaved"]
    );
    assert_eq!(rows("--op gather,gather_t,vectors").len(), 4);
}

fn wrong_calls_name_the_cause() {
    let sandbox = Sandbox::new();
    for (flags, words) in [
        ("--op elasticity --num-comp 2", "elasticity in 3D has 3"),
        ("--op mass --num-comp 65", "from 1 to 64"),
        ("--op custom", "expression"),
        ("--mesh-p 1", "at least 2 nodes"),
    ] {
        sandbox.run(&format!("dump operator --p 2 {flags}")).expect(2, &[words]);
    }
}
