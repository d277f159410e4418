//! `btx policy`.

use std::{collections::HashSet, path::PathBuf, process::ExitCode};

use super::{
    options::NodeOptions,
    output::{Outcome, Refusal, note, print, warn},
};
use crate::{
    engine::Registry,
    nav2::{self, Feed},
    ros::{
        arguments::{CommandLine, Overrides},
        policy::{Policy, Profile, Right, Right::*},
    },
    sim::Inputs,
    source::{Diagnostic, Diagnostics},
    value::Value,
};

/// Names with blanks between them.
type Rights = &'static [(Right, &'static str)];

const EVERY_NODE: Rights = &[
    (Publish, "/rosout /parameter_events"),
    (Subscribe, "/clock"),
    (
        Reply,
        "~/describe_parameters ~/get_parameter_types ~/get_parameters ~/list_parameters",
    ),
    (Reply, "~/set_parameters ~/set_parameters_atomically"),
];
const BOTH_PROGRAMS: Rights = &[(Publish, "/diagnostics ~/events")];
const EXECUTOR: Rights = &[(Reply, "~/start ~/halt ~/pause ~/resume ~/reload")];
const NAVIGATOR: Rights = &[
    (Publish, "bond behavior_tree_log ~/transition_event"),
    (Subscribe, "bond goal_pose"),
    (Reply, "~/change_state ~/get_state ~/get_available_states"),
    (Reply, "~/get_available_transitions ~/get_transition_graph"),
    (Execute, "navigate_to_pose navigate_through_poses"),
];
/// What rclpy and rclcpp add.
const EVERY_HOST: Rights = &[(Reply, "~/get_type_description")];
const CPP_HOST: Rights = &[(Subscribe, "/parameter_events /tf /tf_static")];

/// Writes the SROS2 policy that a node needs for its trees, and no more
#[derive(clap::Args)]
#[command(
    override_usage = "btx policy [OPTIONS] [FILES]... [--ros-args <THE NODE'S ARGUMENTS>...]"
)]
pub(super) struct Write {
    /// Tree files, beside those that the node's parameters name
    files: Vec<PathBuf>,
    /// For bt_navigator instead of bt_executor
    #[arg(long)]
    navigator: bool,
    /// A further right, such as call:/arm or 'subscribe:/cameras/*' (repeatable)
    #[arg(long, value_name = "RIGHT:NAME", value_parser = right_and_name)]
    allow: Vec<(Right, String)>,
    /// A folder, or a pattern such as 'trees/*.xml', whose trees can be called by ID (repeatable)
    #[arg(long, value_name = "FOLDER")]
    tree_dir: Vec<PathBuf>,
    #[command(flatten)]
    nodes: NodeOptions,
    /// All that follows is the node's: its enclave, namespace, remappings and parameters
    #[arg(long, value_name = "ARGUMENT", num_args = 0.., allow_hyphen_values = true)]
    ros_args: Vec<String>,
}

fn right_and_name(text: &str) -> Result<(Right, String), String> {
    let (word, name) = text.split_once(':').unwrap_or_default();
    let right = Right::ALL.into_iter().find(|right| right.word() == word);
    let words = Right::ALL.map(Right::word).join(", ");
    Ok((
        right.ok_or(format!("begin it with one of {words}, and a colon"))?,
        name.into(),
    ))
}

fn refusal(message: String) -> Diagnostic {
    Diagnostic::error("bad-argument", message)
}

/// A profile with these rights.
fn profile(line: &CommandLine, rights: &[Rights]) -> Result<Profile, Diagnostic> {
    let mut profile = Profile::new(line.names.clone());
    for (right, names) in rights.concat() {
        for name in names.split(' ') {
            profile.allow(right, name).map_err(refusal)?;
        }
    }
    Ok(profile)
}

impl Write {
    pub fn run(mut self) -> Outcome {
        let (name, suffixes, rights) = match self.navigator {
            true => ("bt_navigator", &nav2::CLIENT_NODES[..], NAVIGATOR),
            false => ("bt_executor", &[][..], EXECUTOR),
        };
        self.ros_args.insert(0, "--ros-args".into());
        let line = CommandLine::read(name, &self.ros_args).map_err(refusal)?;
        let given = line.overrides(suffixes)?;
        self.add_inputs(&given);
        let text = |name, default: &str| {
            let value = given.values.get(name).and_then(Value::as_str);
            value.unwrap_or(default).to_owned()
        };
        let mut settings = nav2::Settings::default();
        let mut own = profile(&line, &[EVERY_NODE, BOTH_PROGRAMS, rights])?;
        let mut further = self.allow.clone();
        if self.navigator {
            settings.odom_topic = text("odom_topic", &settings.odom_topic);
            settings.goal_updater_topic = text("goal_updater_topic", &settings.goal_updater_topic);
            settings.goals_updater_topic =
                text("goals_updater_topic", &settings.goals_updater_topic);
            further.extend(Feed::Transforms.rights(&settings));
            further.extend(Feed::Odometry.rights(&settings));
        } else {
            let action = text("action_name", "bt_execution");
            if !action.is_empty() {
                further.extend([(Execute, action), (Reply, "get_loaded_trees".into())]);
            }
            further.extend(self.nodes.served()?.iter().map(|it| it.right()));
        }
        let mut registry = self.nodes.registry()?;
        let allow_trees = || self.allow_trees(&mut registry, &mut own);
        let (allowed, robots) = nav2::rights_needed_by(settings, allow_trees);
        allowed?;
        for (right, name) in further.iter().chain(&robots) {
            own.allow(*right, name).map_err(refusal)?;
        }
        let is_guarded = !matches!(given.values.get("guardian"), Some(Value::Bool(false)));
        let guardian = own.guardian().filter(|_| is_guarded);
        let mut profiles = Vec::from_iter([own].into_iter().chain(guardian));
        for language in self.nodes.host_languages() {
            let name = format!("{}_{language}_host", line.names.node);
            let host = CommandLine::read(&name, &line.for_other_nodes()).map_err(refusal)?;
            let is_cpp = language == "cpp";
            let mut rights = profile(
                &host,
                &[EVERY_NODE, EVERY_HOST, if is_cpp { CPP_HOST } else { &[] }],
            )?;
            if is_cpp {
                (rights.allow(Subscribe, &text("odom_topic", "odom"))).map_err(refusal)?;
            }
            profiles.push(rights);
            note(format_args!(
                "note: add --allow for each endpoint that your own code makes on {name}"
            ));
        }
        let enclave = line.enclave().into();
        print(Policy { enclave, profiles })?;
        Ok(ExitCode::SUCCESS)
    }

    /// Adds the trees and the nodes that the parameters name.
    fn add_inputs(&mut self, given: &Overrides) {
        let paths = |name| Vec::from_iter(given.texts(name).into_iter().map(PathBuf::from));
        for name in [
            "tree_file",
            "default_nav_to_pose_bt_xml",
            "default_nav_through_poses_bt_xml",
        ] {
            self.files.extend(paths(name));
        }
        self.tree_dir.extend(paths("tree_dirs"));
        let mut inputs = Inputs {
            tree: None,
            leaf_files: paths("leaf_files"),
            python_files: paths("python_files"),
            plugins: paths("plugins"),
            node_sets: given.texts("node_sets"),
        };
        inputs
            .node_sets
            .extend(self.navigator.then(|| "nav2".into()));
        self.nodes.add(inputs);
    }

    /// A client can ask for any tree by its ID, so each counts.
    fn allow_trees(&self, registry: &mut Registry, own: &mut Profile) -> Result<(), Refusal> {
        if self.files.is_empty() && self.tree_dir.is_empty() {
            let help = "name its files, or pass the node's parameters after --ros-args";
            return Err(refusal("there is no tree".into()).help(help).into());
        }
        let mut warnings = Diagnostics::default();
        let files = self.files.iter().map(|file| Some(&**file));
        for file in files.chain(self.files.is_empty().then_some(None)) {
            let project = self.nodes.project_of(file, &self.tree_dir, registry);
            let project = project.unless_broken()?;
            let mut problems = Diagnostics::default();
            let checked = project.check(registry, &mut problems);
            if problems.has_errors() {
                return Err(problems.into());
            }
            let trees = || project.tree_ids().filter_map(|id| project.find(id));
            let called: HashSet<_> = trees().flat_map(|tree| checked.called_by(tree)).collect();
            for tree in trees().filter(|tree| !called.contains(tree)) {
                let tree = checked.assemble(tree, Diagnostics::default()).tree?;
                warnings.extend(own.allow_leaves(&tree));
            }
        }
        warnings.sort();
        warn(&warnings);
        Ok(())
    }
}
