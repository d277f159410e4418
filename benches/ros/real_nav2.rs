//! `bt_navigator` against Nav2's own, each among Nav2's real servers in a graph of its own.
//! The two run at the same time, so whatever else the machine does weighs on both.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use crate::{
    figures::{Row, cpu_percent, median, peak_megabytes},
    real::{Navigator, RealNav2},
    stack::Place,
    support::{Process, Signal},
};

/// More than both windows' drive at 0.5 m/s.
const FAR: Place = (26.0, 0.0);
const WINDOW: Duration = Duration::from_secs(15);
const REACTIONS: usize = 15;
const GOALS: usize = 50_000;
const BATCH: usize = 200;
/// After this long with no result, a goal is taken to have none.
const GIVE_UP: Duration = Duration::from_secs(30);
const EXIT_PATIENCE: Duration = Duration::from_secs(10);
const BUSY_THREADS_PER_CORE: usize = 8;

/// Ours, then Nav2's. Without a Nav2 it prints that `what` is skipped.
fn start_both(what: &str) -> Option<[RealNav2; 2]> {
    let both = RealNav2::start(Navigator::Ours)
        .and_then(|ours| Some([ours, RealNav2::start(Navigator::Nav2s)?]));
    if both.is_none() {
        let reason = "it needs a sourced Nav2 Jazzy, and Nav2's files in ../shared";
        Row::skipped(&format!("Against Nav2's navigator: {what}"), reason).print();
    }
    both
}

fn at_once<T: Send>(both: &[RealNav2; 2], work: impl Fn(&RealNav2) -> T + Sync) -> [T; 2] {
    thread::scope(|scope| {
        let runs = both.each_ref().map(|nav2| scope.spawn(|| work(nav2)));
        runs.map(|run| run.join().unwrap())
    })
}

fn print_ratio(
    what: &str,
    [ours, theirs]: [f64; 2],
    unit: &str,
    (target, most): (&'static str, f64),
) {
    Row {
        what: format!("Against Nav2's navigator: {what}"),
        ours: format!("{ours:.2}{unit}"),
        reference: format!("{theirs:.2}{unit}"),
        ratio: format!("{:.2}x", ours / theirs),
        target,
        met: Some(ours / theirs <= most),
    }
    .print();
}

fn print_figures(what: &str, [ours, reference]: [String; 2], target: &'static str, met: bool) {
    Row {
        what: format!("Against Nav2's navigator: {what}"),
        ours,
        reference,
        ratio: String::new(),
        target,
        met: Some(met),
    }
    .print();
}

/// CPU, memory, and the time from a goal to the first command.
pub fn cost() {
    let Some(both) = start_both("CPU, memory and reaction") else {
        return;
    };
    let navigators = both.each_ref().map(|nav2| &nav2.navigator);
    let measure = |state: &str| {
        for rate in [400, 60] {
            both.iter().for_each(|nav2| nav2.set_tf_rate(rate));
            sleep(Duration::from_secs(2));
            let cpu = cpu_percent(navigators, || sleep(WINDOW));
            let what = format!("CPU {state}, {rate} TF messages a second");
            print_ratio(&what, cpu, "%", ("at most 0.6x", 0.6));
        }
    };
    measure("idle");

    // In turns, since one's reaction would slow the other's.
    let mut reactions = [Vec::new(), Vec::new()];
    for _ in 0..REACTIONS {
        for (nav2, seconds) in both.iter().zip(&mut reactions) {
            nav2.go_to((nav2.position().0 + 2.0, 0.0));
            seconds.extend(nav2.reaction());
            nav2.cancel();
            nav2.ending();
            nav2.wait_until_still();
            // Nav2's navigator reports the end before the controller has stopped.
            sleep(Duration::from_millis(200));
        }
    }
    let reactions = reactions.map(|seconds| median(seconds) * 1e3);
    let what = "goal to first cmd_vel, median";
    print_ratio(what, reactions, " ms", ("at most 0.3x", 0.3));

    at_once(&both, |nav2| nav2.go_to(FAR));
    measure("navigating");
    for nav2 in &both {
        assert_eq!(
            nav2.ending_within(Duration::ZERO),
            None,
            "it drove all along"
        );
    }
    let memory = navigators.map(peak_megabytes);
    print_ratio("peak memory", memory, " MB", ("at most 0.67x", 0.67));
}

/// A server or the navigator itself goes away while the robot drives.
pub fn outages() {
    type Pick = fn(&RealNav2) -> &Process;
    let victims: [(&str, Pick); 2] = [
        ("planner", |nav2| &nav2.planner),
        ("controller", |nav2| &nav2.controller),
    ];
    for (name, victim) in victims {
        let what = format!("the {name} is killed, time to the result");
        let Some(both) = start_both(&what) else {
            return;
        };
        let seconds = at_once(&both, |nav2| {
            // The tree has just planned, and does so again only in a second.
            let killed = signal_while_driving(nav2, victim(nav2), Signal::Kill)?;
            nav2.ending_within(GIVE_UP).ok_or("no result")?;
            Ok(killed.elapsed().as_secs_f64())
        });
        let met = seconds[0].is_ok_and(|seconds| seconds <= 3.0);
        print_figures(&what, seconds.map(describe), "at most 3 s", met);
    }
    let what = "SIGINT while driving, time to the exit";
    let Some(both) = start_both(what) else { return };
    let seconds = at_once(&both, |nav2| {
        let interrupted = signal_while_driving(nav2, &nav2.navigator, Signal::Int)?;
        while nav2.navigator.is_running() {
            if interrupted.elapsed() > EXIT_PATIENCE {
                return Err("no exit within 10 s");
            }
            sleep(Duration::from_millis(2));
        }
        Ok(interrupted.elapsed().as_secs_f64())
    });
    let met = seconds[0].is_ok_and(|seconds| seconds <= 0.3);
    print_figures(what, seconds.map(describe), "at most 0.3 s", met);
}

/// A figure, or why there is none.
type Measured<T> = Result<T, &'static str>;

fn describe(seconds: Measured<f64>) -> String {
    seconds.map_or_else(str::to_owned, |seconds| format!("{seconds:.2} s"))
}

fn signal_while_driving(nav2: &RealNav2, process: &Process, signal: Signal) -> Measured<Instant> {
    // Nav2's navigator aborts a goal when an acknowledgement takes over 20 ms.
    let drives = |_| {
        nav2.go_to(FAR);
        nav2.reaction().is_some()
    };
    if !(0..10).any(drives) {
        return Err("ten goals were aborted before the robot drove");
    }
    process.signal(signal);
    Ok(Instant::now())
}

/// Goals sent back to back to the planner. Nav2's navigator gets as much time as ours needs.
/// `BT_BENCH_GOALS` makes a shorter run, which cannot meet the target.
pub fn stranded() {
    let what = "goals stranded when sent back to back";
    let Some(both) = start_both(what) else { return };
    let goals = std::env::var("BT_BENCH_GOALS").map_or(GOALS, |count| count.parse().unwrap());
    let is_done = AtomicBool::new(false);
    let counts = at_once(&both, |nav2| {
        let (tree, mut sent, mut stranded) = (nav2.planning_tree(BATCH), 0, 0);
        while sent < goals && !is_done.load(Relaxed) {
            nav2.go_with(&tree, &[(0.5, 0.0)]);
            if nav2.ending_within(GIVE_UP).is_some() {
                sent += BATCH;
            } else {
                stranded += 1;
                nav2.cancel();
                nav2.ending();
            }
        }
        is_done.store(true, Relaxed);
        // The planner says so when a goal finds one that it never ran.
        let overlooked = nav2.planner.output().matches("Forgot to handle").count();
        (stranded, sent, overlooked)
    });
    let describe = |(stranded, sent, overlooked)| {
        format!("{stranded} in {sent}; the planner overlooked {overlooked}")
    };
    print_figures(
        what,
        counts.map(describe),
        "0 in 50,000",
        counts[0].0 == 0 && goals >= GOALS,
    );
}

/// Each stock tree drives a metre, while busy threads take all the CPU that they can get.
pub fn saturated() {
    let what = "stock trees aborted on a saturated CPU";
    let Some(both) = start_both(what) else { return };
    let trees = both[0].stock_trees();
    // The busy threads end when this is dropped, as it is if a run panics too.
    let running = std::sync::Arc::new(());
    for _ in 0..thread::available_parallelism().unwrap().get() * BUSY_THREADS_PER_CORE {
        let running = std::sync::Arc::downgrade(&running);
        thread::spawn(move || while running.strong_count() > 0 {});
    }
    let aborted = at_once(&both, |nav2| {
        let fails = |tree: &&String| nav2.drive_with(tree).status != "succeeded";
        trees.iter().filter(fails).count()
    });
    let describe = |count| format!("{count} of {}", trees.len());
    print_figures(what, aborted.map(describe), "0", aborted[0] == 0);
}
