//! A store as format 1 wrote it. Every later version must open it, so `format-1/` never changes.

use std::fs;

use super::sync::remote;
use super::{found, objects, remember, store};
use crate::support::World;

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/memory/format-1");

fn with_old_store() -> World {
    let world = World::new();
    let root = store(&world);
    world.git(&["init", "-q", "-b", "tenon-memory", &root]);
    let history = fs::File::open(format!("{FIXTURE}/history.fast-export")).unwrap();
    assert!(
        world.command("git").args(["-C", &root, "fast-import", "--quiet"]).stdin(history).status().unwrap().success()
    );
    world.git(&["-C", &root, "reset", "-q", "--hard"]);
    fs::copy(format!("{FIXTURE}/tenon-ledger.json"), format!("{root}/.git/tenon-ledger.json")).unwrap();
    world
}

#[test]
fn a_store_of_format_1_is_searched_extended_and_shared() {
    let world = with_old_store();
    let session = found(&world, "장바구니").remove(0);
    let author = session.split('/').next().unwrap();
    assert!(world.ok(&["memory", "read", &session]).contains("$ npm test"));
    world.write("cart.txt", "cents\n");
    world.git(&["add", "cart.txt"]);
    world.git(&["commit", "-qm", "Fix the total\n\nTenon-Task: cart"]);
    assert!(world.ok(&["why", "cart.txt:1"]).contains("We sell in won only"));

    remember(&world, "new", "written years later");
    assert!(found(&world, "years later")[0].starts_with(author));
    let remote = remote(&world);
    world.ok(&["memory", "sync", &remote, "--yes"]);
    let sent = objects(&world, &remote);
    assert!(sent.contains("장바구니") && !sent.contains("forgettable"));
}

#[test]
fn a_newer_or_damaged_store_is_refused_and_kept() {
    let world = with_old_store();
    let (ledger, format) = (store(&world) + "/.git/tenon-ledger.json", store(&world) + "/FORMAT");
    fs::write(&ledger, "{torn").unwrap();
    assert!(world.refused(&["memory", "ingest"]).contains("tenon-ledger.json"));
    assert_eq!(fs::read_to_string(&ledger).unwrap(), "{torn");
    fs::write(format, "2\n").unwrap();
    assert!(world.refused(&["memory", "search", "cart"]).contains("upgrade Tenon"));
}
