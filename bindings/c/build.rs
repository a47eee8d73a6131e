//! Gives the shared library the name that it is installed under, which cargo cannot: the Rust crate has it.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux") {
        let [major, minor] = [env!("CARGO_PKG_VERSION_MAJOR"), env!("CARGO_PKG_VERSION_MINOR")];
        println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,libbasisjit.so.{major}.{minor}");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
