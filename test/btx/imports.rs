//! The shape of the source: which way imports point, and where ROS, clocks and `unsafe` may appear.

use std::fs;

use crate::support::project;

/// The modules, in the order of the table in the architecture page.
fn layers() -> Vec<String> {
    let page = fs::read_to_string(project("docs/architecture.md")).unwrap();
    let names = page
        .lines()
        .filter_map(|line| line.strip_prefix("| `")?.split_once('`'));
    let is_module = |name: &&str| project(&format!("src/{name}.rs")).exists();
    names
        .map(|(name, _)| name)
        .filter(is_module)
        .map(Into::into)
        .collect()
}

/// Each file's path under `src`, its module, and its code without comments or tests.
fn sources() -> Vec<(String, String, String)> {
    let files = walkdir::WalkDir::new(project("src"))
        .into_iter()
        .map(Result::unwrap);
    let read = |file: walkdir::DirEntry| {
        let path = file.path().strip_prefix(project("src")).ok()?.to_str()?;
        let module = path.strip_suffix(".rs")?.split('/').next()?;
        let text = fs::read_to_string(file.path()).unwrap();
        let code = text.split("mod tests {").next()?.lines();
        let code: Vec<_> = code.filter(|line| !line.trim().starts_with("//")).collect();
        let counts = !["lib", "bin"].contains(&module) && !path.contains("tests");
        counts.then(|| (path.into(), module.into(), code.join("\n")))
    };
    files.filter_map(read).collect()
}

/// The first name of every path that starts at `crate::`, groups included.
fn imported(code: &str) -> Vec<&str> {
    fn first_name(path: &str) -> &str {
        let mut words = path
            .trim_start()
            .split(|c: char| !c.is_alphanumeric() && c != '_');
        words.next().unwrap_or_default()
    }
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        names.push(first_name(path));
        let mut depth = 0;
        for (place, character) in path.char_indices() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            match (depth, character) {
                (0, _) => break,
                (1, '{' | ',') => names.push(first_name(&path[place + 1..])),
                _ => {}
            }
        }
    }
    names
}

#[test]
fn a_module_imports_only_those_before_it() {
    let layers = layers();
    let rank = |name: &str| layers.iter().position(|layer| layer == name);
    assert_eq!(
        imported("use crate::{a::{b, c}, d}; crate::e::f(g, h)"),
        ["", "a", "d", "e"]
    );
    for (path, module, code) in sources() {
        assert!(rank(&module).is_some(), "{module} is not in the table");
        for name in imported(&code) {
            assert!(rank(name) <= rank(&module), "{path} imports {name}");
        }
    }
}

#[test]
fn ros_clocks_and_threads_appear_only_from_their_layer_on() {
    let layers = layers();
    let rank = |name: &str| layers.iter().position(|layer| layer == name);
    for (path, module, code) in sources() {
        for (word, first_layer) in [
            ("rclrs", "ros"),
            ("tokio", "runtime"),
            ("Instant", "runtime"),
            ("SystemTime", "runtime"),
            ("thread::", "runtime"),
        ] {
            let is_allowed = rank(&module) >= rank(first_layer);
            assert!(is_allowed || !code.contains(word), "{path} uses {word}");
        }
        // A page's security policy has `'unsafe-inline'`, which is no Rust.
        assert!(
            path.starts_with("ros/wire") || !code.replace("'unsafe-", "").contains("unsafe"),
            "{path}"
        );
    }
}

#[test]
fn nav2_reaches_the_engine_only_by_its_public_names() {
    let files = sources()
        .into_iter()
        .filter(|(_, module, _)| module == "nav2");
    for (path, _, code) in files {
        let private = ["engine", "load", "nodes", "script", "value"];
        let found = imported(&code).into_iter().find(|it| private.contains(it));
        assert_eq!(found, None, "{path}");
    }
}
