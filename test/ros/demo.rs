//! `scripts/demo`, as a newcomer runs it.

use std::process::Command;

use crate::support::{PATIENCE, Process, binary, project};

#[test]
fn the_robot_breaks_off_a_drive_to_recharge_and_finishes_its_patrol() {
    let mut command = Command::new(project("scripts/demo"));
    command.env("BT_EXECUTOR", binary("bt_executor"));
    let demo = Process::spawn("scripts/demo", &mut command);
    // The first run builds the robot's interface package.
    assert_eq!(demo.wait_within(5 * PATIENCE), 0);

    let output = demo.output();
    let seen_by_robot: Vec<&str> = (output.lines().filter(|line| line.starts_with("robot")))
        .filter_map(|line| Some(line.split_once("  goal ")?.1))
        .collect();
    let expected = [
        "accepted: drive to the gate",
        "succeeded: reached the gate",
        "accepted: drive to the store",
        "succeeded: reached the store",
        "accepted: drive to the office",
        "CANCELED: stopped on the way to the office",
        "accepted: dock",
        "succeeded: charged",
        "accepted: drive to the office",
        "succeeded: reached the office",
    ];
    assert_eq!(seen_by_robot, expected);
    assert!(output.contains("http://127.0.0.1:"));
}

#[test]
fn the_robot_picks_an_order_through_an_e_stop_an_empty_shelf_and_a_low_battery() {
    let mut command = Command::new(project("scripts/demo"));
    command
        .arg("warehouse")
        .env("BT_EXECUTOR", binary("bt_executor"));
    let demo = Process::spawn("scripts/demo", &mut command);
    assert_eq!(demo.wait_within(5 * PATIENCE), 0);

    let output = demo.output();
    let mut lines = output.lines();
    for step in [
        "E-STOP pressed",
        "CANCELED: stopped on the way to the tape",
        "e-stop released",
        "succeeded: picked the tape",
        "ABORTED: there is no glue",
        "ABORTED: there is no glue",
        "succeeded: charged",
        "succeeded: picked the gears",
        "the packer presses the button",
        "picked: ['tape', 'bolts', 'gears'], missed: ['glue']",
    ] {
        assert!(
            lines.any(|line| line.contains(step)),
            "no {step:?} in its place:\n{output}"
        );
    }
}
