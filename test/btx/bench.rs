//! `btx bench`.

use crate::folder::Folder;

/// Its 101st tick is a fault.
const COUNTER: &str = r#"<Sequence>
  <RunOnce><Script code="n := 0"/></RunOnce>
  <Script code="n += 1; n > 100 ? unknown : 0"/>
</Sequence>"#;

#[test]
fn it_ticks_exactly_as_often_as_asked_and_stops_at_a_fault() {
    let folder = Folder::with_tree(COUNTER);
    let bench = |ticks| folder.btx(&["bench", "tree.xml", "--format", "json", "--ticks", ticks]);
    let (whole, faulted) = (bench("100"), bench("101"));
    assert_eq!((whole.code, faulted.code), (0, 3));
    let result = whole.json();
    assert_eq!([&result["ticks"], &result["nodes"]], [100, 4]);
    assert!(result["ns_per_tick"].as_f64() > Some(0.0));
    assert!(result["load_ns"].as_u64() > Some(0));
    assert!(faulted.json()["fault"].to_string().contains("`unknown`"));
}
