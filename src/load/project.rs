//! A tree file with everything that it includes.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use foldhash::{HashMap, HashSet};

use super::{format, package};
use crate::{
    engine::Format,
    source::{Diagnostic, Diagnostics, Location, Source, did_you_mean, nearest},
    xml::{Document, Element},
};

const MAX_INCLUDE_DEPTH: usize = 64;
const MAX_TOTAL_BYTES: usize = 32 << 20;

/// Parsed tree files, from which any number of trees can be built.
#[derive(Clone, Default)]
pub struct Project {
    /// A file comes after those that it includes.
    pub(crate) documents: Vec<(Arc<Document>, Format)>,
    /// Every tree, also those that a later one of the same ID hides.
    pub(crate) trees: Vec<TreeDefinition>,
    by_id: HashMap<Arc<str>, usize>,
    subtree_models: HashMap<String, SubtreeModel>,
    /// The file that was asked for, as opposed to an included one or a library.
    main_document: Option<u32>,
    /// How many of the documents came from folders, before that file.
    libraries: u32,
    files_read: HashSet<PathBuf>,
    total_bytes: usize,
    pub(crate) problems: Diagnostics,
}

/// One `<BehaviorTree>`.
#[derive(Clone)]
pub(crate) struct TreeDefinition {
    pub id: Arc<str>,
    pub document: u32,
    pub element: u32,
}

/// A subtree's entry in a `TreeNodesModel`.
#[derive(Clone)]
struct SubtreeModel {
    document: u32,
    element: u32,
    /// What its defaults can add to each call.
    bytes: usize,
}

impl Project {
    /// Reads a file and its includes.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Diagnostics> {
        let mut project = Self::default();
        project.add_main_file(path.as_ref());
        project.unless_broken()
    }

    /// Reads text, which messages will call `name`. Its includes start from the working directory.
    pub fn parse(name: &str, xml: &str) -> Result<Self, Diagnostics> {
        let mut project = Self::default();
        project.main_document = Some(project.add_document(
            Document::parse(Source::new(name, xml)?)?,
            Some(Path::new("")),
            &mut Vec::new(),
        ));
        project.unless_broken()
    }

    pub(crate) fn unless_broken(self) -> Result<Self, Diagnostics> {
        if self.problems.has_errors() {
            Err(self.problems)
        } else {
            Ok(self)
        }
    }

    /// Adds the file whose main tree is the project's. Its problems join [`Self::problems`].
    pub(crate) fn add_main_file(&mut self, path: &Path) {
        // It and its includes may have been read as libraries, and must now come last to win.
        self.files_read.clear();
        self.libraries = self.documents.len() as u32;
        match self.add_file(path, &mut Vec::new()) {
            Ok(document) => self.main_document = document,
            Err(problem) => self.problems.push(problem),
        }
    }

    /// Adds the tree files in a folder and below it, or in all that a pattern matches. Their
    /// problems join [`Self::problems`].
    pub(crate) fn add_folder(&mut self, folder: &Path) {
        let is_pattern = |text: &&str| text.contains(['*', '?', '[']) && !folder.exists();
        match folder.to_str().filter(is_pattern).map(matches) {
            None => self.add_all_below(folder),
            Some(Ok(paths)) => paths.iter().for_each(|path| self.add_all_below(path)),
            Some(Err(problem)) => self.problems.push(problem),
        }
    }

    fn add_all_below(&mut self, folder: &Path) {
        for entry in walkdir::WalkDir::new(folder)
            .follow_links(true)
            .sort_by_file_name()
        {
            let added = match entry {
                Ok(entry)
                    if entry
                        .path()
                        .extension()
                        .is_some_and(|ending| ending == "xml") =>
                {
                    self.add_library(entry.path())
                }
                Ok(_) => Ok(()),
                Err(error) => Err(Diagnostic::error("unreadable-file", error.to_string())
                    .help("check the folder's path")),
            };
            self.problems.extend(added.err());
        }
    }

    /// Other XML, such as a `package.xml`, may lie beside trees.
    fn add_library(&mut self, path: &Path) -> Result<(), Diagnostic> {
        if Document::parse(Source::read(path)?)?.root().name() == "root" {
            self.add_file(path, &mut Vec::new())?;
        }
        Ok(())
    }

    /// `open` holds the files whose includes led here. A file is only read once.
    fn add_file(
        &mut self,
        path: &Path,
        open: &mut Vec<PathBuf>,
    ) -> Result<Option<u32>, Diagnostic> {
        let identity = identity(path);
        if open.contains(&identity) {
            let message = format!(
                "{} includes itself, directly or through other files",
                path.display()
            );
            return Err(Diagnostic::error("include-cycle", message).help("remove this include"));
        }
        if open.len() >= MAX_INCLUDE_DEPTH {
            let message =
                format!("includes nest deeper than the limit of {MAX_INCLUDE_DEPTH} files");
            return Err(
                Diagnostic::error("too-deep", message).help("include the files from one place")
            );
        }
        if self.total_bytes > MAX_TOTAL_BYTES {
            let message = format!(
                "the files together are larger than the limit of {} MiB",
                MAX_TOTAL_BYTES >> 20
            );
            return Err(Diagnostic::error("file-too-large", message)
                .help("load only the files that the tree needs"));
        }
        if !self.files_read.insert(identity.clone()) {
            return Ok(None);
        }
        let source = Source::read(path)?;
        self.total_bytes += source.text().len();
        let document = Document::parse(source)?;
        open.push(identity);
        let index = self.add_document(document, Some(path.parent().unwrap_or(path)), open);
        open.pop();
        Ok(Some(index))
    }

    /// Adds a file of a recording, which also holds what that includes.
    pub(crate) fn add_recorded(&mut self, source: Arc<Source>) -> Result<(), Diagnostic> {
        self.add_document(Document::parse(source)?, None, &mut Vec::new());
        Ok(())
    }

    /// Its includes start from `folder`, and without one are not read.
    fn add_document(
        &mut self,
        document: Document,
        folder: Option<&Path>,
        open: &mut Vec<PathBuf>,
    ) -> u32 {
        let document = Arc::new(document);
        let root = document.root();
        if root.name() != "root" {
            let problem = Diagnostic::error(
                "not-a-tree-file",
                format!("the top element is <{}>, not <root>", root.name()),
            );
            self.problems.push(
                problem
                    .at(root.location())
                    .help("wrap the trees in <root BTCPP_format=\"4\">"),
            );
        }
        let named = |tag| root.children().filter(move |child| child.name() == tag);
        for include in named("include") {
            let Some(folder) = folder else { break };
            let added = include_path(include, folder).and_then(|path| self.add_file(&path, open));
            self.problems
                .extend(added.err().map(|problem| blame_include(problem, include)));
        }
        let index = self.documents.len() as u32;
        self.documents
            .push((document.clone(), format::detect(root, &mut self.problems)));
        for tree in named("BehaviorTree") {
            self.add_tree(tree, index, root.children().nth(1).is_none());
        }
        for model in named("TreeNodesModel")
            .flat_map(Element::children)
            .filter(|model| model.name() == "SubTree")
        {
            self.problems.extend(nameless_parts(model));
            let ports = model.descendants();
            let entry = SubtreeModel {
                document: index,
                element: model.index(),
                bytes: ports.map(|port| port.attribute_bytes() + 1).sum(),
            };
            self.subtree_models
                .extend(model.get("ID").map(|id| (id.to_owned(), entry)));
        }
        index
    }

    fn add_tree(&mut self, tree: Element, document: u32, is_alone: bool) {
        let id: Arc<str> = match tree.get("ID").filter(|id| !id.is_empty()) {
            Some(id) => id.into(),
            None if is_alone => format!("BehaviorTree_{}", self.trees.len()).into(),
            None => {
                let problem = Diagnostic::error(
                    "missing-id",
                    "this tree has no ID, and is not alone in its file",
                );
                return self
                    .problems
                    .push(problem.at(tree.location()).help("add ID=\"...\""));
            }
        };
        if let Some(hidden) = self.by_id.insert(id.clone(), self.trees.len()) {
            let hidden = self.element_of(&self.trees[hidden]).location();
            if !self.problems.is_full_of_warnings() && !is_same_place(&hidden, &tree.location()) {
                let problem = Diagnostic::warning(
                    "duplicate-tree",
                    format!("this tree hides the `{id}` at {hidden}"),
                );
                self.problems.push(
                    problem
                        .at(tree.location())
                        .help("rename or remove one of them"),
                );
            }
        }
        self.trees.push(TreeDefinition {
            id,
            document,
            element: tree.index(),
        });
    }

    pub(crate) fn element_of(&self, tree: &TreeDefinition) -> Element<'_> {
        self.documents[tree.document as usize]
            .0
            .element(tree.element)
    }

    pub(crate) fn format_of(&self, tree: &TreeDefinition) -> Format {
        self.documents[tree.document as usize].1
    }

    /// The position in [`Self::trees`] of the tree that an ID means.
    pub(crate) fn find(&self, id: &str) -> Option<usize> {
        self.by_id.get(id).copied()
    }

    /// The IDs of its trees, in the order of their definitions.
    pub fn tree_ids(&self) -> impl Iterator<Item = &str> {
        let visible = self
            .trees
            .iter()
            .enumerate()
            .filter(|(index, tree)| self.find(&tree.id) == Some(*index));
        visible.map(|(_, tree)| &*tree.id)
    }

    /// The positions of the visible trees of the main file and its includes.
    pub(crate) fn own_trees(&self) -> impl Iterator<Item = usize> {
        (0..self.trees.len()).filter(|&position| {
            let tree = &self.trees[position];
            tree.document >= self.libraries && self.find(&tree.id) == Some(position)
        })
    }

    /// The top elements of the main file and its includes.
    pub(crate) fn own_roots(&self) -> impl Iterator<Item = Element<'_>> {
        let own = self.documents.iter().skip(self.libraries as usize);
        own.map(|(document, _)| document.root())
    }

    pub(crate) fn subtree_model(&self, id: &str) -> Option<Element<'_>> {
        let model = self.subtree_models.get(id)?;
        let (document, _) = &self.documents[model.document as usize];
        Some(document.element(model.element))
    }

    pub(super) fn subtree_model_bytes(&self, id: &str) -> usize {
        self.subtree_models.get(id).map_or(0, |model| model.bytes)
    }

    pub(super) fn unknown_tree(&self, id: &str) -> Diagnostic {
        let ids = || self.trees.iter().map(|tree| &*tree.id);
        let help = match nearest(id, ids()) {
            Some(similar) => format!("did you mean `{similar}`?"),
            None if self.trees.is_empty() => "include the file that defines it".into(),
            None => format!(
                "include its file, name its folder (tree_dirs, --tree-dir), or {}",
                did_you_mean("", ids())
            ),
        };
        Diagnostic::error("unknown-tree", format!("there is no tree `{id}`")).help(help)
    }

    /// The position of the tree to run: `chosen`, or the declared main tree, or the only one.
    pub(crate) fn main_tree(&self, chosen: Option<&str>) -> Result<usize, Diagnostic> {
        let root = self
            .main_document
            .map(|index| self.documents[index as usize].0.root());
        let placed = |problem: Diagnostic| {
            root.iter()
                .fold(problem, |problem, root| problem.or_at(root.location()))
        };
        if let Some(id) = chosen {
            return self.find(id).ok_or_else(|| placed(self.unknown_tree(id)));
        }
        let declared = root.and_then(|root| root.attribute("main_tree_to_execute"));
        if let Some(declared) = declared.filter(|declared| !declared.value().is_empty()) {
            let id = declared.value();
            return self
                .find(id)
                .ok_or_else(|| self.unknown_tree(id).at(declared.value_location()));
        }
        let own = self
            .trees
            .iter()
            .filter(|tree| Some(tree.document) == self.main_document);
        let mut candidates: Vec<&str> = own.map(|tree| &*tree.id).collect();
        if candidates.is_empty() {
            // A Groot2 project file has only includes, and one of them may name the main tree.
            candidates.extend(
                self.own_roots()
                    .filter_map(|root| root.get("main_tree_to_execute")),
            );
        }
        if candidates.is_empty() {
            candidates.extend(self.own_trees().map(|tree| &*self.trees[tree].id));
        }
        candidates.dedup();
        match candidates[..] {
            [only] => self
                .find(only)
                .ok_or_else(|| placed(self.unknown_tree(only))),
            [] => Err(placed(
                Diagnostic::error("no-tree", "there is no tree to run")
                    .help("add a <BehaviorTree ID=\"Main\">"),
            )),
            _ => Err(placed(
                Diagnostic::error(
                    "no-main-tree",
                    "there are several trees, and none is the main one",
                )
                .help(format!(
                    "add main_tree_to_execute=\"...\" to <root>; {}",
                    did_you_mean("", self.tree_ids())
                )),
            )),
        }
    }
}

fn matches(pattern: &str) -> Result<Vec<PathBuf>, Diagnostic> {
    let refusal = |why: String| {
        Diagnostic::error("unreadable-file", format!("{pattern}: {why}"))
            .help("give a folder, or a pattern such as trees/*.xml")
    };
    let found = glob::glob(pattern).map_err(|why| refusal(why.msg.into()))?;
    match found.collect::<Result<Vec<_>, _>>() {
        Ok(paths) if paths.is_empty() => Err(refusal("nothing matches this pattern".into())),
        paths => paths.map_err(|why| refusal(why.to_string())),
    }
}

/// What lacks a name in a subtree's entry of a `TreeNodesModel`.
fn nameless_parts(model: Element<'_>) -> impl Iterator<Item = Diagnostic> {
    let ports = model
        .children()
        .filter(|port| port.name().ends_with("_port"));
    let parts = std::iter::once((model, "ID")).chain(ports.map(|port| (port, "name")));
    parts
        .filter(|(part, name)| part.get(name).is_none_or(str::is_empty))
        .map(|(part, name)| {
            Diagnostic::error("bad-model", format!("<{}> has no {name}", part.name()))
                .at(part.location())
                .help(format!("add {name}=\"...\""))
        })
}

/// The same for every spelling of a path. A file that is missing is reported when it is read.
fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

/// A file that is both a library and one of the project's own is read twice.
fn is_same_place(a: &Location, b: &Location) -> bool {
    (a.line(), a.column()) == (b.line(), b.column())
        && identity(a.file().as_ref()) == identity(b.file().as_ref())
}

fn blame_include(problem: Diagnostic, include: Element) -> Diagnostic {
    let problem = problem.or_at(include.location());
    match include.get("path") {
        Some(path) if problem.code() == "unreadable-file" && path.contains('\\') => {
            let path = path.replace('\\', "/");
            problem.help(format!("separate folders with `/`: path=\"{path}\""))
        }
        _ => problem,
    }
}

fn include_path(include: Element, folder: &Path) -> Result<PathBuf, Diagnostic> {
    let path = include.get("path").ok_or_else(|| {
        Diagnostic::error("missing-path", "this include has no path").help("add path=\"other.xml\"")
    })?;
    let path = package::resolve_path(path)?;
    match include.get("ros_pkg").filter(|_| path.is_relative()) {
        Some(package) => Ok(package::share_folder(package)?.join(path)),
        None => Ok(folder.join(path)),
    }
}
