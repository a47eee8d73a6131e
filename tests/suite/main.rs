//! Every test that needs a device, a compiler or the command. One that this machine cannot run is ignored.

mod applies;
mod bad_input;
mod cache;
mod command;
mod cpu;
mod debugging;
mod dense;
mod families;
mod faults;
mod harness;
mod locate;
mod manifests;
mod meshes;
mod nvrtc;
mod operator;
mod oracle;
mod points;
mod polynomials;
mod process;
mod remap;
mod specs;
mod streams;
mod tables;
mod toolchain;
mod tuning;
mod upkeep;
mod warm_up;

fn main() -> std::process::ExitCode {
    let mut suite = harness::Suite::new();
    applies::register(&mut suite);
    polynomials::register(&mut suite);
    tables::register(&mut suite);
    faults::register(&mut suite);
    bad_input::register(&mut suite);
    streams::register(&mut suite);
    points::register(&mut suite);
    dense::register(&mut suite);
    remap::register(&mut suite);
    locate::register(&mut suite);
    operator::register(&mut suite);
    cpu::register(&mut suite);
    meshes::register(&mut suite);
    nvrtc::register(&mut suite);
    cache::register(&mut suite);
    upkeep::register(&mut suite);
    manifests::register(&mut suite);
    warm_up::register(&mut suite);
    debugging::register(&mut suite);
    tuning::register(&mut suite);
    toolchain::register(&mut suite);
    command::register(&mut suite);
    families::register(&mut suite);
    suite.run()
}
