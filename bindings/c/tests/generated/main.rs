//! The committed header and Fortran interfaces are those of the source. `UPDATE_EXPECT=1` writes them again.

mod fortran;

use cbindgen::{Bindings, Builder, Config};
use expect_test::expect_file;

fn bindings() -> Bindings {
    let config = Config::from_file("cbindgen.toml").unwrap();
    Builder::new().with_config(config).with_src("src/lib.rs").generate().unwrap()
}

#[test]
fn the_header_is_current() {
    let mut header = Vec::new();
    bindings().write(&mut header);
    expect_file!["../../include/basisjit.h"].assert_eq(&String::from_utf8(header).unwrap());
}

#[test]
fn the_fortran_interfaces_are_current() {
    expect_file!["../../../fortran/basisjit_c.f90"].assert_eq(&fortran::module(&bindings()));
}
