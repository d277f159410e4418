//! What a folder gives back, whatever happens to its files.

use std::{collections::BTreeMap, fs, path::Path, sync::Arc, time::Duration};

use tempfile::TempDir;

use super::{
    folder::{Change, STATE, UNFINISHED},
    *,
};
use crate::{Project, Record, Registry, Value};

fn run_with(value: Value) -> KeptRun {
    let xml = r#"<root BTCPP_format="4"><BehaviorTree ID="Main"><Sequence>
        <Script code="done := 1"/><Sleep msec="5000"/></Sequence></BehaviorTree></root>"#;
    let project = Project::parse("tree.xml", xml).unwrap();
    let mut tree = project.build(&Registry::new(), None).unwrap();
    tree.set("value", value);
    tree.tick(Duration::from_secs(1)).unwrap();
    let about = About {
        tree_id: "Main".into(),
        leaf_files: digest(b""),
        starter: Starter::Autostart,
        hold: None,
        ticked: Duration::from_secs(1_800_000_000),
    };
    let snapshot = tree.save_for_restart().unwrap().0;
    KeptRun { about, snapshot }
}

fn large(fill: u8) -> Value {
    Value::Bytes(vec![fill; 4100].into())
}

fn map(stamp: i64, cells: &Value) -> Value {
    Record::from_fields(
        "Map",
        [("stamp", Value::Int(stamp)), ("cells", cells.clone())],
    )
    .into()
}

fn files(path: &Path) -> BTreeMap<String, Vec<u8>> {
    let read = |file: fs::DirEntry| {
        (
            file.file_name().into_string().unwrap(),
            fs::read(file.path()).unwrap(),
        )
    };
    fs::read_dir(path).unwrap().flatten().map(read).collect()
}

fn load(path: &Path) -> Result<Option<KeptRun>, String> {
    Folder::open(path).unwrap().load()
}

#[test]
fn a_file_that_is_cut_or_damaged_at_any_byte_is_refused_and_left_alone() {
    let (dir, run) = (TempDir::new().unwrap(), run_with(large(7)));
    let mut folder = Folder::open(dir.path()).unwrap();
    folder.save(run.clone()).unwrap();
    let (whole, mut tries) = (files(dir.path()), 0);
    assert_eq!(whole.len(), 2);
    for (name, bytes) in &whole {
        let file = fs::File::options()
            .write(true)
            .open(dir.path().join(name))
            .unwrap();
        let put = |bytes: &[u8]| {
            std::os::unix::fs::FileExt::write_all_at(&file, bytes, 0).unwrap();
            file.set_len(bytes.len() as u64).unwrap();
        };
        for at in 0..bytes.len() {
            let flipped = [0x01, 0x20, 0xff].map(|bits| {
                let mut damaged = bytes.clone();
                damaged[at] ^= bits;
                damaged
            });
            for damaged in flipped.iter().map(Vec::as_slice).chain([&bytes[..at]]) {
                put(damaged);
                assert!(folder.load().is_err(), "{name} at byte {at}");
                assert_eq!(fs::read(dir.path().join(name)).unwrap(), damaged);
                tries += 1;
            }
        }
        put(bytes);
    }
    assert_eq!(folder.load(), Ok(Some(run)));
    println!("{tries} cut or damaged files were refused");
}

/// After a cut, any of the changes since the last sync may be missing, and a file half written.
#[test]
fn a_power_cut_at_any_write_leaves_the_run_before_it_or_the_one_after() {
    let runs = [
        None,
        Some(run_with(Value::Int(1))),
        Some(run_with(large(1))),
        Some(run_with(map(1, &large(1)))),
        Some(run_with(Value::List([large(2)].into()))),
        None,
        Some(run_with(large(2))),
    ];
    let dir = TempDir::new().unwrap();
    let mut folder = Folder::open(dir.path()).unwrap();
    let (mut synced, mut unsynced) = (BTreeMap::new(), Vec::new());
    let apply = |files: &mut BTreeMap<String, Vec<u8>>, change: &Change| match change.clone() {
        Change::Replace(name, bytes) => _ = files.insert(name, bytes),
        Change::Remove(name) => _ = files.remove(&name),
        other => panic!("{other:?}"),
    };
    let outcomes = |synced: &BTreeMap<_, _>, unsynced: &[Change]| {
        let outcome = |kept: u32| {
            let (mut files, cut) = (synced.clone(), TempDir::new().unwrap());
            let kept = (0..).zip(unsynced).filter(|(bit, _)| kept >> bit & 1 == 1);
            kept.for_each(|(_, change)| apply(&mut files, change));
            files.insert(UNFINISHED.into(), b"bt_executor sta".into());
            (files.iter())
                .for_each(|(name, bytes)| fs::write(cut.path().join(name), bytes).unwrap());
            load(cut.path()).unwrap()
        };
        Vec::from_iter((0..1 << unsynced.len()).map(outcome))
    };
    for pair in runs.windows(2) {
        match pair[1].clone() {
            Some(run) => folder.save(run).unwrap(),
            None => folder.clear().unwrap(),
        }
        for change in std::mem::take(&mut folder.changes) {
            match change {
                Change::Sync => unsynced.drain(..).for_each(|it| apply(&mut synced, &it)),
                other => unsynced.push(other),
            }
            assert!(
                outcomes(&synced, &unsynced)
                    .iter()
                    .all(|it| pair.contains(it))
            );
        }
        assert!(outcomes(&synced, &unsynced).iter().all(|it| *it == pair[1]));
    }
}

#[test]
fn a_large_value_is_written_once_and_removed_when_no_run_needs_it() {
    let (dir, cells) = (
        TempDir::new().unwrap(),
        Value::Bytes(vec![1; 1 << 20].into()),
    );
    fs::write(dir.path().join("notes.value"), "not ours").unwrap();
    let written = |folder: &mut Folder, value: Value| {
        folder.save(run_with(value)).unwrap();
        let size = |change| match change {
            Change::Replace(_, bytes) => bytes.len(),
            _ => 0,
        };
        folder.changes.drain(..).map(size).sum::<usize>()
    };
    let mut folder = Folder::open(dir.path()).unwrap();
    assert!(written(&mut folder, map(1, &cells)) > 1 << 20);
    assert_eq!(written(&mut folder, map(1, &cells)), 0);
    assert!(written(&mut folder, map(2, &cells)) < 1000);
    drop(folder);

    let mut folder = Folder::open(dir.path()).unwrap();
    assert_eq!(folder.load(), Ok(Some(run_with(map(2, &cells)))));
    assert!(written(&mut folder, Value::Bytes(vec![1; 1 << 20].into())) < 1000);
    written(&mut folder, Value::Int(0));
    assert!(files(dir.path()).keys().eq(["notes.value", STATE]));
    assert!(written(&mut folder, cells) > 1 << 20);
    folder.clear().unwrap();
    assert!(files(dir.path()).keys().eq(["notes.value"]));
}

#[test]
fn a_run_that_could_not_be_replaced_is_known_to_be_outdated() {
    let dir = TempDir::new().unwrap();
    let mut folder = Folder::open(dir.path()).unwrap();
    let [mut first, second] = [1, 2].map(|fill| run_with(large(fill)));
    folder.save(first.clone()).unwrap();
    fs::create_dir(dir.path().join(UNFINISHED)).unwrap();
    for _ in 0..2 {
        folder.save(second.clone()).unwrap_err();
    }
    first.about.hold = Some(Hold::Outdated);
    assert_eq!(folder.load(), Ok(Some(first)));
    fs::remove_dir(dir.path().join(UNFINISHED)).unwrap();
    folder.save(second.clone()).unwrap();
    assert_eq!(folder.load(), Ok(Some(second)));
    assert_eq!(files(dir.path()).len(), 2);
}

#[test]
fn a_rust_value_inside_another_does_not_keep_the_run_from_being_saved() {
    let rust = Value::Opaque(Arc::new(()));
    for items in [vec![rust.clone()], vec![large(1), rust]] {
        let dir = TempDir::new().unwrap();
        let run = run_with(Value::List(items.into()));
        Folder::open(dir.path()).unwrap().save(run).unwrap();
        let values = load(dir.path()).unwrap().unwrap().snapshot.run.values;
        assert!(values.iter().any(|it| matches!(it.0, Value::Opaque(_))));
    }
}
