//! The options that choose nodes and trees, which all commands share.

use std::path::{Path, PathBuf};

use super::extensions;
use crate::{
    engine::Registry,
    host::{Code, HostedNodes, Settings},
    load::{Project, resolve_path},
    nav2::Distribution,
    ros,
    sim::Inputs,
    source::{Diagnostic, Diagnostics, did_you_mean},
};

/// Which nodes are known, beside the built-in ones.
#[derive(Clone, clap::Args)]
pub(super) struct NodeOptions {
    /// A YAML file that defines named leaves (repeatable)
    #[arg(long, value_name = "FILE.yaml")]
    leaves: Vec<PathBuf>,
    /// Nav2's nodes: of that distribution, or else of the sourced one, or else of Jazzy
    #[arg(long, value_name = "DISTRIBUTION", num_args = 0..=1, require_equals = true)]
    #[arg(value_parser = Distribution::ALL.map(Distribution::name))]
    nav2: Option<Option<String>>,
    /// A set of nodes that this program has, such as nav2 (repeatable)
    #[arg(long, value_name = "NAME")]
    node_set: Vec<String>,
    /// A BehaviorTree.CPP plugin, a folder of them, or a program that is a host (repeatable)
    #[arg(long, value_name = "PATH")]
    plugin: Vec<String>,
    /// A Python file or module that defines leaves (repeatable)
    #[arg(long, value_name = "FILE.py")]
    python: Vec<String>,
    /// A TreeNodesModel, whose nodes are then known by their ports (repeatable)
    #[arg(long, value_name = "FILE.xml")]
    model: Vec<PathBuf>,
    /// Take an unknown tag on trust by its number of children, with a warning
    #[arg(long)]
    assume_unknown: bool,
}

impl NodeOptions {
    /// The nodes that the options name. None of them reaches a robot.
    pub fn registry(&self) -> Result<Registry, Diagnostics> {
        let (names, known) = (self.set_names(), extensions().set_names());
        let refusal = |message| Diagnostic::error("bad-node-set", message);
        if let Some(name) = names
            .iter()
            .find(|name| known.clone().all(|it| it != *name))
        {
            let problem = refusal(format!("there is no set of nodes `{name}`"));
            return Err(problem.help(did_you_mean(name, known)).into());
        }
        let registry = extensions().registry(&names, None);
        let mut registry = registry.map_err(|why| refusal(why.to_string()))?;
        let code = Code {
            plugins: self.plugin.clone(),
            python_files: self.python.clone(),
        };
        HostedNodes::load(&code, &Settings::offline())?.register(&mut registry, |registry| {
            let mut files = self.leaves.iter();
            files.try_for_each(|file| ros::add_leaf_file(registry, &locate(file)?, None))
        })?;
        for model in &self.model {
            registry.read_model(&locate(model)?)?;
        }
        Ok(registry)
    }

    /// Adds the nodes that a scenario or a rules file names.
    pub fn add(&mut self, inputs: Inputs) {
        fn add_new<T: PartialEq>(known: &mut Vec<T>, more: impl Iterator<Item = T>) {
            more.for_each(|item| known.extend((!known.contains(&item)).then_some(item)));
        }
        let text = |path: PathBuf| path.to_string_lossy().into_owned();
        add_new(&mut self.leaves, inputs.leaf_files.into_iter());
        add_new(&mut self.node_set, inputs.node_sets.into_iter());
        add_new(&mut self.plugin, inputs.plugins.into_iter().map(text));
        add_new(&mut self.python, inputs.python_files.into_iter().map(text));
    }

    /// The nodes that the options name, as a scenario would.
    pub fn inputs(&self) -> Inputs {
        Inputs {
            tree: None,
            leaf_files: self.leaves.clone(),
            python_files: self.python.iter().map(PathBuf::from).collect(),
            plugins: self.plugin.iter().map(PathBuf::from).collect(),
            node_sets: self.set_names(),
        }
    }

    /// What the leaf files serve.
    pub fn served(&self) -> Result<Vec<ros::Served>, Diagnostics> {
        let files: Result<Vec<_>, _> = self.leaves.iter().map(|file| locate(file)).collect();
        ros::served_in(files?)
    }

    /// Whether the program that runs these nodes reads or writes that key of the main tree.
    pub fn is_host_key(&self, key: &str) -> bool {
        extensions()
            .chosen(&self.set_names())
            .any(|set| set.shares_key(key))
    }

    /// `cpp` and `python`, as far as there is code for their hosts.
    pub fn host_languages(&self) -> Vec<&'static str> {
        let code = [("cpp", &self.plugin), ("python", &self.python)];
        let used = code.into_iter().filter(|(_, files)| !files.is_empty());
        used.map(|(language, _)| language).collect()
    }

    fn set_names(&self) -> Vec<String> {
        let nav2 = self.nav2.as_ref().map(|distribution| match distribution {
            Some(name) => format!("nav2-{name}"),
            None => "nav2".to_owned(),
        });
        nav2.into_iter().chain(self.node_set.clone()).collect()
    }

    /// Reads a tree file, and adds the nodes that it declares or that are taken on trust.
    /// What is wrong with it is left in [`Project::problems`].
    pub fn project(&self, file: &Path, folders: &[PathBuf], registry: &mut Registry) -> Project {
        self.project_of(Some(file), folders, registry)
    }

    /// Like [`Self::project`], where the folders may be all that there is.
    pub fn project_of(
        &self,
        file: Option<&Path>,
        folders: &[PathBuf],
        registry: &mut Registry,
    ) -> Project {
        let mut project = Project::default();
        for folder in folders {
            match locate(folder) {
                Ok(folder) => project.add_folder(&folder),
                Err(problem) => project.problems.push(problem),
            }
        }
        match file.map(locate) {
            Some(Ok(file)) => project.add_main_file(&file),
            Some(Err(problem)) => project.problems.push(problem),
            None => {}
        }
        project.declare_missing_nodes(registry, self.assume_unknown);
        project
    }
}

pub(super) fn locate(path: &Path) -> Result<PathBuf, Diagnostic> {
    path.to_str().map_or(Ok(path.into()), resolve_path)
}

/// Which tree of which file.
#[derive(clap::Args)]
pub(super) struct TreeOptions {
    /// The tree file: a path, or package://PACKAGE/PATH
    pub file: PathBuf,
    /// The tree to use instead of the file's main tree
    #[arg(long, value_name = "ID", visible_alias = "tree")]
    pub tree_id: Option<String>,
    /// A folder, or a pattern such as 'trees/*.xml', whose trees can be called by ID (repeatable)
    #[arg(long, value_name = "FOLDER")]
    pub tree_dir: Vec<PathBuf>,
    #[command(flatten)]
    pub nodes: NodeOptions,
}

impl TreeOptions {
    /// Reads the file, and adds the nodes that it declares or that are taken on trust.
    pub fn project(&self, registry: &mut Registry) -> Result<Project, Diagnostics> {
        self.nodes
            .project(&self.file, &self.tree_dir, registry)
            .unless_broken()
    }

    /// Builds the chosen tree, and writes its warnings to standard error.
    pub fn load(&self) -> Result<crate::Tree, Diagnostics> {
        let mut registry = self.nodes.registry()?;
        let project = self.project(&mut registry)?;
        let tree = project
            .build(&registry, self.tree_id.as_deref())
            .map_err(offer_tree_id)?;
        super::output::warn(tree.warnings());
        Ok(tree)
    }
}

/// Adds to the loader's advice what only `btx` can do about a missing main tree.
pub(super) fn offer_tree_id(problems: Diagnostics) -> Diagnostics {
    let mut offered = Diagnostics::default();
    offered.extend(problems.into_iter().map(|problem| match problem.fix() {
        Some(fix) if problem.code() == "no-main-tree" => {
            let help = format!("pass --tree-id, or {fix}");
            problem.help(help)
        }
        _ => problem,
    }));
    offered
}
