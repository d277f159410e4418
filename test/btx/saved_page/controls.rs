//! The page by keyboard alone, and on a phone.

use serde_json::{Value, json};

use super::{FIVE_FAILURES, page_of};
use crate::{
    folder::Folder,
    support::{Browser, wait_until},
};

fn focused(browser: &mut Browser) -> Value {
    browser.evaluate("document.activeElement.id || document.activeElement.className")
}

#[test]
fn the_search_box_takes_keys_and_tab_reaches_every_control() {
    let Some(mut browser) = page_of(Folder::with_tree(FIVE_FAILURES)) else {
        return;
    };
    browser.type_text("/enough");
    assert_eq!(browser.evaluate("$('search').value"), "enough");
    browser.press("Enter");
    assert_eq!(browser.text("#node h3"), "enough");
    let mut reached = Vec::new();
    for _ in 0..40 {
        browser.press("Tab");
        reached.push(focused(&mut browser));
    }
    let wanted = "tree fit to-node back scrub latest kind back-to-failure next-failure list";
    for control in wanted.split(' ').chain(["row "]) {
        assert!(reached.contains(&json!(control)), "{control}: {reached:?}");
    }

    browser.press("/");
    browser.press("Escape");
    assert_eq!(focused(&mut browser), "tree");
    browser.press("ArrowUp");
    browser.press("ArrowUp");
    assert_eq!(browser.text("#node h3"), "rest");
    browser.press("ArrowLeft");
    assert_eq!(browser.text("#node h3"), "try");
    let left = |browser: &mut Browser| browser.evaluate("stage.camera.x").as_f64();
    let before = left(&mut browser);
    browser.press("Shift+ArrowRight");
    assert!(left(&mut browser) < before);
}

#[test]
fn on_a_phone_no_controls_overlap_and_all_work_by_touch() {
    let Some(mut browser) = page_of(Folder::with_tree(FIVE_FAILURES)) else {
        return;
    };
    browser.set_screen(390, 844, true);
    browser.tap("#back-to-failure");
    browser.wait_for_text("#count", "5 of 5");
    let faults = "{
        const parts = [...document.querySelectorAll('#heading > *, #search, #link, .tools > *, .scrubber :is(button, select, input, span)')];
        const boxes = parts.map((part) => [part.id || part.innerText, part.getBoundingClientRect()]);
        const overlap = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        [boxes.filter(([, a]) => a.right > 390 || boxes.some(([, b]) => overlap(a, b))).map(([name]) => name),
         parts.filter((part) => part.matches('button, select, input') && part.offsetHeight < 32).length,
         document.documentElement.scrollWidth] }";
    assert_eq!(browser.evaluate(faults), json!([[], 0, 390]));

    let [x, y] = browser.middle_of("#tree");
    let scale = |browser: &mut Browser| browser.evaluate("stage.camera.scale").as_f64().unwrap();
    let before = scale(&mut browser);
    let spread = |half: f64| [[x - half, y], [x + half, y]];
    browser.touch(&[&spread(30.0), &spread(45.0), &spread(60.0)]);
    wait_until("the pinch", || scale(&mut browser) > 1.5 * before);
}

#[test]
fn five_thousand_nodes_can_be_searched_and_lead_to_their_failure() {
    let stop = |at| format!(r#"<SubTree ID="Stop" name="stop {at}." at="{at}"/>"#);
    let tree = format!(
        r#"<root BTCPP_format="4" main_tree_to_execute="Main">
          <BehaviorTree ID="Main"><Sequence>{}</Sequence></BehaviorTree>
          <BehaviorTree ID="Stop"><Sequence>{}<ScriptCondition name="free" code="at != 480"/></Sequence></BehaviorTree>
        </root>"#,
        String::from_iter((0..500).map(stop)),
        "<AlwaysSuccess/>".repeat(7)
    );
    let Some(mut browser) = page_of(Folder::with_tree(&tree)) else {
        return;
    };
    browser.wait_for_text("#heading", "FAILURE 5,001 nodes");
    assert!(browser.text("#failure .path").contains("stop 480."));
    browser.press("p");
    browser.wait_for_text("#node", "free FAILURE");
    assert!(browser.evaluate("stage.camera.scale >= DETAIL_SCALE") == true);
    browser.enter("#search", "stop 77.");
    browser.wait_for_text("#node", "stop 77. SUCCESS");
}

#[test]
fn on_a_phone_a_tapped_node_has_its_panel_on_the_screen() {
    let Some(mut browser) = page_of(Folder::with_tree(FIVE_FAILURES)) else {
        return;
    };
    let is_on_screen = "{ const box = document.querySelector('#node h3').getBoundingClientRect();
        box.top >= 0 && box.bottom <= innerHeight }";
    for (width, height) in [(390, 844), (740, 360)] {
        browser.press("Escape");
        browser.set_screen(width, height, true);
        browser.tap("#fit");
        browser.middle_of("#tree");
        let place = browser.evaluate(
            "{ const node = page.tree.nodes.find((node) => node.name === 'rest'), { x, y, scale } = stage.camera;
               [x + (node.x + node.width / 2) * scale, y + node.y * scale + $('tree').getBoundingClientRect().y] }",
        );
        browser.touch(&[&[serde_json::from_value(place).unwrap()]]);
        browser.wait_for_text("#node", "rest SUCCESS");
        assert_eq!(browser.evaluate(is_on_screen), true);
    }
}
