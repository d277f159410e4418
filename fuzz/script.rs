//! Any text as a script, with a key of each type to work on.

#![no_main]

const MESSAGE: &str = r#"{"__type": "a/msg/B", "stamp": {"__type": "a/msg/Time", "sec": 1, "nanosec": 0},
    "pose": {"position": {"x": 1.5, "y": 2}, "orientation": {"w": 1}}, "xs": [1, [2]]}"#;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let code = text.replace('"', "&quot;");
    let message = MESSAGE.replace('"', "&quot;");
    bt_executor_fuzz::exercise(&format!(
        r#"<root BTCPP_format="4"><BehaviorTree><Sequence>
             <Script code="i := 1; r := 2.5; s := 'a'; xs := [3, 1, 2]; long := append(range(20), s)"/>
             <Script code="m := from_json('{message}')"/>
             <ScriptCondition code="{code}"/>
             <Script code="{code}"/>
           </Sequence></BehaviorTree></root>"#
    ));
});
