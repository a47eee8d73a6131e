pub fn register(_: &mut crate::harness::Suite) {}
