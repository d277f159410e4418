//! The files that were run, and enough of the recorded nodes' types to load them without those.

use std::{
    path::{PathBuf, absolute},
    sync::Arc,
};

use serde_json::{Value as Json, json};

use super::{VERSION, type_at, type_number};
use crate::{
    engine::{Direction, Kind, Manifest, NodeId, Origin, Outline, Port},
    sort::{distinct, sort_by_key},
    source::Source,
    value::Value,
};

const DIRECTIONS: [Direction; 3] = [Direction::Input, Direction::Output, Direction::InOut];

pub(crate) struct Setup {
    /// The tree files, each after those that it includes.
    pub files: Vec<RecordedFile>,
    /// Which of them has the main tree.
    pub main_file: usize,
    pub leaf_files: Vec<RecordedFile>,
    /// Those that have the nodes which a replay runs.
    pub node_sets: Vec<String>,
    pub enums: Vec<(String, i32)>,
    pub types: Vec<Manifest>,
    pub recorded: Vec<NodeId>,
}

pub(crate) struct RecordedFile {
    pub source: Arc<Source>,
    /// Where it was on the machine that ran it.
    pub path: PathBuf,
}

impl Setup {
    pub(in crate::record) fn json_of(outline: &Outline) -> Json {
        let (mut used, mut sets) = (foldhash::HashSet::default(), Vec::new());
        let (mut types, mut leaf_files) = (Vec::new(), Vec::new());
        let mut recorded = Vec::new();
        for (index, node) in outline.nodes.iter().enumerate() {
            let manifest = &node.manifest;
            used.insert(node.document as usize);
            sets.extend(manifest.replayed_from.as_deref());
            recorded.extend(node.is_recorded.then_some(index));
            if manifest.is_recorded() {
                types.push(&**manifest);
            }
            leaf_files.extend(manifest.leaf_file.as_deref());
        }
        sort_by_key(&mut types, |&manifest| &*manifest.id);
        types.dedup_by(|a, b| a.id == b.id);
        sort_by_key(&mut leaf_files, |&source| source.name());
        leaf_files.dedup_by(|a, b| a.name() == b.name());
        let (mut files, mut main_file) = (Vec::new(), 0);
        for (index, (document, _)) in outline.documents.iter().enumerate() {
            // A model gives a subtree its defaults.
            let parts = document.root().children();
            let mut models =
                (parts.filter(|it| it.name() == "TreeNodesModel")).flat_map(|it| it.children());
            if index == outline.nodes[0].document as usize {
                main_file = files.len();
            }
            if used.contains(&index) || models.any(|it| it.name() == "SubTree") {
                files.push(file_json(document.source()));
            }
        }
        let enums = outline
            .enums
            .iter()
            .map(|(name, it)| json!([name, *it as i64]));
        json!({
            "version": VERSION,
            "files": files,
            "main_file": main_file,
            "leaf_files": Vec::from_iter(leaf_files.into_iter().map(file_json)),
            "node_sets": distinct(sets),
            "enums": Vec::from_iter(enums),
            "types": Vec::from_iter(types.into_iter().map(type_json)),
            "recorded": recorded,
        })
    }

    /// The error ends the sentence "the recording cannot be replayed: ...".
    pub fn read(json: &Json) -> Result<Self, String> {
        match json["version"].as_u64() {
            Some(version) if version != VERSION => Err(format!(
                "its inputs have version {version}, and this btx reads version {VERSION}"
            )),
            _ => Self::read_fields(json).ok_or("the files in it are damaged".into()),
        }
    }

    fn read_fields(json: &Json) -> Option<Self> {
        let mut setup = Self {
            files: read_files(&json["files"])?,
            main_file: json["main_file"].as_u64()? as usize,
            leaf_files: read_files(&json["leaf_files"])?,
            node_sets: Vec::new(),
            enums: Vec::new(),
            types: Vec::new(),
            recorded: Vec::new(),
        };
        for name in json["node_sets"].as_array()? {
            setup.node_sets.push(name.as_str()?.into());
        }
        for pair in json["enums"].as_array()? {
            (setup.enums).push((pair[0].as_str()?.into(), pair[1].as_i64()? as i32));
        }
        for described in json["types"].as_array()? {
            setup.types.push(read_type(described)?);
        }
        for node in json["recorded"].as_array()? {
            setup.recorded.push(NodeId(node.as_u64()?.try_into().ok()?));
        }
        (setup.main_file < setup.files.len()).then_some(setup)
    }
}

fn file_json(source: &Source) -> Json {
    let path = absolute(source.name()).unwrap_or_default();
    json!({"name": source.name(), "path": path.to_string_lossy(), "text": source.text()})
}

fn read_files(json: &Json) -> Option<Vec<RecordedFile>> {
    let mut files = Vec::new();
    for file in json.as_array()? {
        files.push(RecordedFile {
            source: Source::new(file["name"].as_str()?, file["text"].as_str()?).ok()?,
            path: file["path"].as_str()?.into(),
        });
    }
    Some(files)
}

fn type_json(manifest: &Manifest) -> Json {
    let port = |port: &Port| {
        let (direction, declared) = (port.direction as u8, type_number(port.declared));
        json!([port.name, direction, declared, port.default, port.is_family])
    };
    json!({
        "id": manifest.id,
        "kind": manifest.kind.name(),
        "gives_way": manifest.origin == Origin::Extension,
        "ports": Vec::from_iter(manifest.ports.iter().map(port)),
    })
}

/// It takes any children, attributes and literals, since the real type has judged those.
fn read_type(json: &Json) -> Option<Manifest> {
    let mut ports = Vec::new();
    for port in json["ports"].as_array()? {
        let direction = *DIRECTIONS.get(port[1].as_u64()? as usize)?;
        ports.push(Port {
            declared: type_at(&port[2])?,
            default: port[3].as_str().map(Into::into),
            is_family: port[4].as_bool()?,
            ..Port::new::<Value>(port[0].as_str()?.to_owned(), direction)
        });
    }
    ports.push(Port::any());
    let kind = Kind::from_tag(json["kind"].as_str()?)?;
    Some(Manifest {
        is_external: true,
        origin: match json["gives_way"] == true {
            true => Origin::Extension,
            false => Origin::Added,
        },
        children: 0..=usize::MAX,
        usable_children: 0..=usize::MAX,
        ..Manifest::new(json["id"].as_str()?.to_owned(), kind, ports)
    })
}
