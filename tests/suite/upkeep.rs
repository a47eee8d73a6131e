//! The cache stays under its cap, and `basisjit cache` removes only what the cache wrote.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::harness::{Suite, tests};
use crate::process::Sandbox;

pub fn register(suite: &mut Suite) {
    tests!(suite.once(Nothing): an_absent_cache_is_empty, bad_settings_are_named);
    tests!(suite.once(RealNvrtc):
        list_and_verify_tell_what_is_there, the_least_recently_used_go_first, other_files_stay, copied_entries_count, a_warm_up_may_fill_the_cap_but_not_pass_it,
    );
    tests!(suite.once(Emulator): growth_is_bounded);
}

/// The weights kernels of these orders.
fn warm(sandbox: &Sandbox, orders: &str, variables: &[(&str, &str)]) {
    sandbox
        .run_with(&format!("warmup tensor --op weights --dim 1 --q {orders} --arch sm_90"), variables)
        .expect(0, &[]);
}

fn orders_in(sandbox: &Sandbox) -> String {
    let listed = sandbox.run("cache list --json").json();
    let order = |entry: &serde_json::Value| {
        entry["kernel"].as_str().unwrap()["tensor_weights_1d_q".len()..].chars().next()
    };
    listed["entries"].as_array().unwrap().iter().filter_map(order).collect()
}

fn disk_bytes(sandbox: &Sandbox) -> u64 {
    sandbox.run("cache list --json").json()["disk_bytes"].as_u64().unwrap()
}

fn write_aged(path: &Path, hours: u64) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    File::create(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(3600 * hours)).unwrap();
    path.to_owned()
}

/// Old files that look much like the cache's own, beside an entry.
fn plant_strangers(sandbox: &Sandbox, entry: &Path) -> Vec<PathBuf> {
    let beside = ["notes.txt", "nvrtc-13.0.bin.bak", "nvrtc-013.0.bin", "other.tmp"]
        .map(|name| entry.with_file_name(name));
    let elsewhere = [
        "thesis.tex",
        "kernels-v1/README",
        "kernels-v1/sm_90/mine-1234/nvrtc-13.0.bin",
        "kernels-v2/sm_90/x",
    ]
    .map(|name| sandbox.path("cache").join(name));
    beside.iter().chain(&elsewhere).map(|path| write_aged(path, 100)).collect()
}

fn an_absent_cache_is_empty() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run("cache path").stdout.trim_end(), sandbox.path("cache").to_str().unwrap());
    assert_eq!(sandbox.run("cache --json path").json()["path"], sandbox.path("cache").to_str().unwrap());
    sandbox.run("cache list").printed(&["0 entries take 0 B of 1.0 GiB"]);
    for (action, key) in [("verify", "whole"), ("prune", "removed"), ("clear", "removed")] {
        assert_eq!(sandbox.run(&format!("cache {action} --json")).expect(0, &[]).json()[key], 0);
    }
    assert!(!sandbox.path("cache").exists());
}

fn bad_settings_are_named() {
    let sandbox = Sandbox::new();
    for command in ["cache list", "apply --q 2 u.npy -o v.npy"] {
        sandbox
            .run_with(command, &[("BASISJIT_CACHE_SIZE", "lots")])
            .expect(1, &["BASISJIT_CACHE_SIZE", "lots", "4GiB"]);
        sandbox.run_with(command, &[("BASISJIT_STRICT", "maybe")]).expect(1, &["BASISJIT_STRICT", "maybe"]);
    }
    assert_eq!(
        sandbox.run_with("cache list --json", &[("BASISJIT_CACHE_SIZE", "1.5 gib")]).json()["max_bytes"],
        3_u64 << 29
    );
    for size in ["-1", "500"] {
        sandbox.run(&format!("cache prune --max-size={size}")).expect(2, &["--max-size", "500MB"]);
    }
}

fn list_and_verify_tell_what_is_there() {
    let sandbox = Sandbox::new();
    warm(&sandbox, "2-4", &[]);
    let (paths, listed) = (sandbox.entries(), sandbox.run("cache list --json").json());
    let first = &listed["entries"][0];
    assert_eq!(
        [&first["kernel"], &first["arch"], &first["path"]],
        ["tensor_weights_1d_q2_f64", "sm_90", paths[0].to_str().unwrap()]
    );
    assert_eq!(first["bytes"], fs::metadata(&paths[0]).unwrap().len());
    sandbox.run("cache list").printed(&["tensor_weights_1d_q4_f64", "3 entries"]);
    sandbox.run("cache verify").printed(&["3 files are whole, and 0 damaged"]);

    fs::copy(&paths[0], &paths[1]).unwrap();
    let verdict = sandbox.run("cache verify --json").expect(1, &["damaged"]).json();
    assert!(
        verdict["whole"] == 2 && verdict["damaged"][0]["path"] == paths[1].to_str().unwrap(),
        "{verdict}"
    );
    assert_eq!(sandbox.entries(), paths);
    sandbox.run("cache prune").printed(&["removed 1 entries"]);
    assert_eq!(orders_in(&sandbox), "24");
}

fn the_least_recently_used_go_first() {
    let sandbox = Sandbox::new();
    ["2", "3", "4", "5", "2"].iter().for_each(|order| warm(&sandbox, order, &[]));
    // Looking is no use.
    sandbox.run("cache verify").expect(0, &[]);
    let full = disk_bytes(&sandbox);
    sandbox.run(&format!("cache prune --max-size {}", full - 1)).printed(&["removed 1 entries"]);
    assert_eq!(orders_in(&sandbox), "245");

    let cap = (full - 1).to_string();
    warm(&sandbox, "6", &[("BASISJIT_CACHE_SIZE", &cap)]);
    assert_eq!(orders_in(&sandbox), "256");
}

fn a_warm_up_may_fill_the_cap_but_not_pass_it() {
    let sandbox = Sandbox::new();
    warm(&sandbox, "1-16", &[]);
    let cap = disk_bytes(&sandbox).to_string();
    sandbox.run("cache clear").expect(0, &[]);
    warm(&sandbox, "20", &[]);
    warm(&sandbox, "1-16", &[("BASISJIT_CACHE_SIZE", &cap)]);

    let variables = [("BASISJIT_CACHE_SIZE", "50KiB"), ("BASISJIT_LOG", "debug")];
    let outcome = sandbox.run_with("warmup tensor --op weights --q 1-20 --arch sm_80 --jobs 1", &variables);
    let log = outcome.expect(1, &["more than the cache's 50.0 KiB"]).stderr;
    assert!(log.matches(":compile{").count() <= 5, "{log}");
}

/// The tally does not know them, but it is not trusted for long.
fn copied_entries_count() {
    let sandbox = Sandbox::new();
    warm(&sandbox, "2-5", &[]);
    let cap = (disk_bytes(&sandbox) / 2).to_string();
    sandbox.write("cache/kernels-v1/usage", "0 1700000000\n");
    warm(&sandbox, "6", &[("BASISJIT_CACHE_SIZE", &cap)]);
    assert!(disk_bytes(&sandbox) <= cap.parse().unwrap() && orders_in(&sandbox).ends_with('6'));
}

fn other_files_stay() {
    let sandbox = Sandbox::new();
    warm(&sandbox, "2-3", &[("BASISJIT_CACHE_DIR", "linked")]);
    warm(&sandbox, "2-3", &[]);
    let entry = sandbox.entries().remove(0);
    let mut kept = plant_strangers(&sandbox, &entry);
    sandbox.write("cache/tuning/sm_90.toml", "format = 1\n");
    sandbox.shell("ln -s ../../linked/kernels-v1/sm_90 cache/kernels-v1/sm_80");
    let (linked, [old, young]) = (
        sandbox.files("linked"),
        [("writing-a1B2c3.tmp", 2), ("writing-d4E5f6.tmp", 0)]
            .map(|(name, hours)| write_aged(&entry.with_file_name(name), hours)),
    );

    sandbox.run("cache prune").printed(&["removed 0 entries"]);
    assert!(!old.exists() && young.exists());
    sandbox.run("cache clear").printed(&["removed 2 entries"]);
    assert_eq!(sandbox.files("linked"), linked);
    sandbox.shell("rm cache/kernels-v1/sm_80");
    assert!(sandbox.path("cache/tuning/sm_90.toml").exists());
    sandbox.run("cache clear --tuning").printed(&["1 tuning tables"]);
    kept.sort();
    assert_eq!(sandbox.files("cache"), kept);
}

fn growth_is_bounded() {
    const CAP: (&str, &str) = ("BASISJIT_CACHE_SIZE", "1MiB");
    let sandbox = Sandbox::new();
    sandbox.differentiate(&[]).expect(0, &[]);
    let entry = sandbox.entries().remove(0);
    let (strangers, scrap) =
        (plant_strangers(&sandbox, &entry), write_aged(&entry.with_file_name("writing-a1B2c3.tmp"), 2));

    let write = |arch: &str| {
        for q in 1..=25 {
            let flags = format!("--op weights --dim 1,2 --q {q} --precision f64,f32 --arch {arch} --jobs 1");
            sandbox.run_with(&format!("warmup tensor {flags}"), &[CAP]).printed(&["4 compiled"]);
        }
    };
    std::thread::scope(|scope| {
        let writers = ["sm_80", "sm_90"].map(|arch| scope.spawn(move || write(arch)));
        while !writers.iter().all(|writer| writer.is_finished()) {
            assert!(!sandbox.differentiate(&[CAP]).expect(0, &[]).stderr.contains("WARN"));
            std::thread::sleep(Duration::from_millis(200));
        }
    });
    let on_disk: u64 = sandbox.files("cache").iter().map(|path| fs::metadata(path).unwrap().len()).sum();
    assert!(on_disk <= 1 << 20 && (800 << 10..=1 << 20).contains(&disk_bytes(&sandbox)), "{on_disk}");
    assert!(!scrap.exists() && strangers.iter().all(|path| path.exists()));
    sandbox.run("cache verify").printed(&["0 damaged"]);
}
