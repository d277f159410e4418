//! Any text as a script, with a key of each scalar type to work on.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    let code = text.replace('"', "&quot;");
    bt_executor_fuzz::exercise(&format!(
        r#"<root BTCPP_format="4"><BehaviorTree><Sequence>
             <Script code="i := 1; r := 2.5; s := 'a'"/>
             <ScriptCondition code="{code}"/>
             <Script code="{code}"/>
           </Sequence></BehaviorTree></root>"#
    ));
});
