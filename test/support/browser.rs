//! Headless Chromium, driven through the DevTools protocol on a pair of pipes.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{PATIENCE, program, wait_until};

/// A browser. It can reach nothing but this machine.
pub struct Browser {
    child: Child,
    messages: Receiver<Value>,
    session: Option<Value>,
    tabs: Vec<Value>,
    calls: u64,
    /// Every address that its tabs have asked for.
    pub requests: Vec<String>,
    _profile: TempDir,
}

impl Browser {
    /// Opens `url`, unless Chromium is missing.
    #[track_caller]
    pub fn open(url: &str) -> Option<Self> {
        let (chromium, profile) = (program("chromium")?, TempDir::new().unwrap());
        // Chromium reads commands from descriptor 3 and answers on 4.
        let mut child = Command::new("sh")
            .args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >/dev/null"#, "sh"])
            .arg(chromium)
            .args(["--headless", "--remote-debugging-pipe", "--disable-gpu"])
            // Its sandbox does not start as root, which is what CI is.
            .args(["--no-sandbox", "--disable-dev-shm-usage"])
            .args(["--disable-background-networking", "--no-proxy-server"])
            .arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
            .arg(format!("--user-data-dir={}", profile.path().display()))
            // The libraries of a sourced ROS 2 are not the ones that it was built with.
            .env_remove("LD_LIBRARY_PATH")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (output, (sender, messages)) = (child.stdout.take().unwrap(), channel());
        std::thread::spawn(move || {
            let mut frames = BufReader::new(output).split(0).map_while(Result::ok);
            frames.try_for_each(|frame| sender.send(serde_json::from_slice(&frame).ok()?).ok())
        });
        let mut browser = Self {
            child,
            messages,
            session: None,
            tabs: Vec::new(),
            calls: 0,
            requests: Vec::new(),
            _profile: profile,
        };
        browser.open_tab(url);
        Some(browser)
    }

    /// Opens another tab, in a window of its own so that all stay visible, and turns to it.
    #[track_caller]
    pub fn open_tab(&mut self, url: &str) {
        self.session = None;
        let window = json!({"url": "about:blank", "newWindow": true});
        let tab = self.call("Target.createTarget", window);
        let target = json!({"targetId": tab["targetId"], "flatten": true});
        self.session = Some(self.call("Target.attachToTarget", target)["sessionId"].take());
        self.tabs.extend(self.session.clone());
        self.call("Runtime.enable", json!({}));
        self.call("Network.enable", json!({}));
        self.set_screen(1280, 800, false);
        self.load(url);
    }

    pub fn turn_to_tab(&mut self, index: usize) {
        self.session = Some(self.tabs[index].clone());
    }

    #[track_caller]
    pub fn load(&mut self, url: &str) {
        self.evaluate("window.isOld = true");
        self.call("Page.navigate", json!({"url": url}));
        wait_until("the page to load", || {
            self.evaluate("!window.isOld && document.readyState") == "complete"
        });
    }

    pub fn set_screen(&mut self, width: u32, height: u32, is_phone: bool) {
        let screen =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": is_phone});
        self.call("Emulation.setDeviceMetricsOverride", screen);
        self.call(
            "Emulation.setTouchEmulationEnabled",
            json!({"enabled": is_phone}),
        );
    }

    /// The value of a JavaScript expression or promise.
    #[track_caller]
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let call = json!({"expression": expression, "returnByValue": true, "awaitPromise": true});
        let mut answer = self.call("Runtime.evaluate", call);
        assert!(
            answer["exceptionDetails"].is_null(),
            "{expression}: {answer}"
        );
        answer["result"]["value"].take()
    }

    /// The text of an element once the page has been redrawn, with single spaces between words.
    #[track_caller]
    pub fn text(&mut self, selector: &str) -> String {
        let text = self.evaluate(&format!(
            "new Promise(requestAnimationFrame).then(() => document.querySelector({}).innerText)",
            json!(selector)
        ));
        Vec::from_iter(text.as_str().unwrap().split_whitespace()).join(" ")
    }

    #[track_caller]
    pub fn wait_for_text(&mut self, selector: &str, wanted: &str) {
        let deadline = std::time::Instant::now() + PATIENCE;
        loop {
            let text = self.text(selector);
            if text.contains(wanted) {
                return;
            }
            let is_in_time = std::time::Instant::now() < deadline;
            assert!(is_in_time, "{selector} has {text:?} and not {wanted:?}");
        }
    }

    /// The middle of an element, once it has been scrolled into view.
    #[track_caller]
    pub fn middle_of(&mut self, selector: &str) -> [f64; 2] {
        let point = self.evaluate(&format!(
            "new Promise(requestAnimationFrame).then(() => {{
                const element = document.querySelector({});
                element.scrollIntoView({{ block: 'nearest' }});
                const box = element.getBoundingClientRect();
                return [box.x + box.width / 2, box.y + box.height / 2] }})",
            json!(selector)
        ));
        serde_json::from_value(point).unwrap()
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        let point = self.middle_of(selector);
        self.drag(point, point);
    }

    #[track_caller]
    pub fn tap(&mut self, selector: &str) {
        let point = self.middle_of(selector);
        self.touch(&[&[point]]);
    }

    /// Puts fingers on the first points, moves them through the others, and lifts them.
    pub fn touch(&mut self, steps: &[&[[f64; 2]]]) {
        for (step, fingers) in steps.iter().enumerate() {
            let points = fingers.iter().zip(0..);
            let points = points.map(|([x, y], id)| json!({"x": x, "y": y, "id": id}));
            let kind = if step == 0 { "touchStart" } else { "touchMove" };
            let event = json!({"type": kind, "touchPoints": Vec::from_iter(points)});
            self.call("Input.dispatchTouchEvent", event);
        }
        self.call(
            "Input.dispatchTouchEvent",
            json!({"type": "touchEnd", "touchPoints": []}),
        );
    }

    /// Presses the mouse button at one point of the window, and releases it at another.
    pub fn drag(&mut self, from: [f64; 2], to: [f64; 2]) {
        for (kind, [x, y]) in [
            ("mousePressed", from),
            ("mouseMoved", to),
            ("mouseReleased", to),
        ] {
            let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Types over the text of an input, and presses Enter.
    pub fn enter(&mut self, selector: &str, text: &str) {
        self.click(selector);
        self.evaluate("document.activeElement.select()");
        self.type_text(text);
        self.press("Enter");
    }

    pub fn type_text(&mut self, text: &str) {
        text.chars().for_each(|key| self.press(&key.to_string()));
    }

    /// Presses a character's key or a named one, such as `Tab` or `Shift+ArrowUp`.
    pub fn press(&mut self, key: &str) {
        let (key, modifiers) = key.strip_prefix("Shift+").map_or((key, 0), |key| (key, 8));
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            "Escape" => (27, ""),
            "ArrowLeft" => (37, ""),
            "ArrowUp" => (38, ""),
            "ArrowRight" => (39, ""),
            "ArrowDown" => (40, ""),
            character => (0, character),
        };
        for kind in ["keyDown", "keyUp"] {
            let event = json!({"type": kind, "key": key, "text": text, "modifiers": modifiers, "windowsVirtualKeyCode": code});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Calls a method of the protocol. An error in the page's script fails the test.
    #[track_caller]
    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.calls += 1;
        let mut call = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            call["sessionId"] = session.clone();
        }
        let input = self.child.stdin.as_mut().unwrap();
        input.write_all(format!("{call}\0").as_bytes()).unwrap();
        loop {
            let message = self.messages.recv_timeout(PATIENCE);
            let mut message = message.unwrap_or_else(|error| panic!("{method}: {error}"));
            assert!(message["method"] != "Runtime.exceptionThrown", "{message}");
            if message["method"] == "Network.requestWillBeSent" {
                let url = message["params"]["request"]["url"].as_str().unwrap();
                self.requests.push(url.into());
            }
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{call}: {message}");
                return message["result"].take();
            }
        }
    }
}

impl Drop for Browser {
    /// Chromium's other processes end with the first.
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
