//! The viewer as one file with a recorded run in it, in headless Chromium.

use crate::folder::Folder;
use crate::support::Browser;

#[test]
fn a_saved_page_replays_its_run_with_no_server_and_awkward_names_as_text() {
    let name = r#"</script><!--<script>hit("[a]")</script>"#;
    let xml = name.replace('<', "&lt;").replace('"', "&quot;");
    let folder = Folder::with_tree(&format!(
        r#"<Sequence name="job">
          <Script code="step := 1"/><Sleep name="rest" msec="1500"/><Script code="step := 2"/>
          <ScriptCondition name="{xml}" code="false"/>
        </Sequence>"#
    ));
    let run = folder.btx(&["sim", "tree.xml", "--record", "run.btlog"]);
    assert_eq!(run.code, 1, "{run:?}");
    let log = folder.btx(&["log", "run.btlog", "--html", "run.html"]);
    assert_eq!(log.code, 0, "{log:?}");

    let url = format!("file://{}", folder.path("run.html").display());
    let Some(mut browser) = Browser::open(&url) else {
        return;
    };
    assert_eq!(browser.text("#link"), "Recording");
    assert_eq!(browser.text("#failure .path"), format!("job › {name}"));
    assert_eq!(browser.text("#failure .reason"), "its script is false");
    assert_eq!(browser.text("#blackboard .value"), "step2");
    // The first of the last six rows is where the rest began.
    browser.click(".row");
    assert!(browser.text("#node").contains("rest RUNNING"));
    assert_eq!(browser.text("#blackboard .value"), "step1");
    assert_eq!(browser.text("#failure"), "");
    browser.requests.retain(|request| request != "data:,");
    assert_eq!(browser.requests, [url]);
}
