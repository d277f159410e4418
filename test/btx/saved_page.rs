//! The viewer as one file with a recorded run in it, in headless Chromium.

mod controls;
mod failures;
mod gaps;
mod kinds;

use crate::folder::Folder;
use crate::support::Browser;

/// Simulates the folder's tree, with `scenario.yaml` if it has one.
fn recorded(folder: Folder) -> Folder {
    let mut arguments = vec!["sim", "tree.xml", "--record", "run.btlog"];
    if folder.path("scenario.yaml").exists() {
        arguments.extend(["--scenario", "scenario.yaml"]);
    }
    let run = folder.btx(&arguments);
    assert_ne!(run.code, 2, "{run:#?}");
    folder
}

/// The address of the page of these recordings.
fn saved(folder: &Folder, files: &[&str]) -> String {
    let log = folder.btx(&[&["log", "--summary", "--html", "run.html"], files].concat());
    assert_eq!(log.code, 0, "{log:#?}");
    format!("file://{}", folder.path("run.html").display())
}

fn page_of(folder: Folder) -> Option<Browser> {
    let folder = recorded(folder);
    Browser::open(&saved(&folder, &["run.btlog"]))
}

/// Five tries, a second apart, that fail with `n` at 1 to 5.
const FIVE_FAILURES: &str = r#"<Sequence name="job">
    <Script code="n := 0"/>
    <RetryUntilSuccessful num_attempts="5">
      <Sequence name="try">
        <Sleep name="rest" msec="1000"/><Script code="n += 1"/>
        <ScriptCondition name="enough" code="n > 9"/>
      </Sequence>
    </RetryUntilSuccessful>
  </Sequence>"#;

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
