//! The tree and the nodes that a scenario or a rules file names for itself.

use std::path::Path;

/// Declares the keys of such a file. Serde's `flatten` would lose places and misspelt keys.
macro_rules! with_inputs {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident { $($own:tt)* }) => {
        $(#[$attribute])*
        $visibility struct $name {
            $($own)*
            pub tree: Option<std::path::PathBuf>,
            pub leaf_files: Vec<std::path::PathBuf>,
            pub python_files: Vec<std::path::PathBuf>,
            pub plugins: Vec<std::path::PathBuf>,
            pub node_sets: Vec<String>,
        }

        impl From<&$name> for $crate::sim::Inputs {
            fn from(keys: &$name) -> Self {
                Self {
                    tree: keys.tree.clone(),
                    leaf_files: keys.leaf_files.clone(),
                    python_files: keys.python_files.clone(),
                    plugins: keys.plugins.clone(),
                    node_sets: keys.node_sets.clone(),
                }
            }
        }
    };
}

pub(crate) use with_inputs;

with_inputs! {
    #[derive(Default)]
    pub(crate) struct Inputs {}
}

impl Inputs {
    /// Makes each path that `file` names as it would be given on the command line.
    pub fn beside(mut self, file: &Path) -> Self {
        let beside = |path: &Path| file.with_file_name(path);
        let files = self.tree.iter_mut().chain(&mut self.leaf_files);
        for path in files.filter(|path| !path.starts_with("package:")) {
            *path = beside(path);
        }
        // These can also be names of modules and packages.
        let code = self.python_files.iter_mut().chain(&mut self.plugins);
        for path in code.filter(|path| beside(path).exists()) {
            *path = beside(path);
        }
        self
    }
}
