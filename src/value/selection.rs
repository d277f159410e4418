//! The parts of a message that something reads, so that the rest need not be converted.

use super::Step;

/// It may hold more than is read, and never less.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(
    not(feature = "ros"),
    allow(dead_code, reason = "only a subscription selects")
)]
pub(crate) enum Selection {
    Whole,
    Fields(Vec<(Box<str>, Selection)>),
    /// Whole items of a list. A negative index counts from the end.
    Items(Vec<i32>),
}

#[cfg_attr(
    not(feature = "ros"),
    allow(dead_code, reason = "only a subscription selects")
)]
impl Selection {
    const NOTHING: Self = Self::Fields(Vec::new());

    /// All that lies at the end of any of the paths.
    pub fn of<'a>(paths: impl IntoIterator<Item = &'a [Step]>) -> Self {
        let mut selection = Self::NOTHING;
        paths.into_iter().for_each(|path| selection.add(path));
        selection
    }

    /// What is read of the named field, if anything.
    pub fn field(&self, name: &str) -> Option<&Self> {
        match self {
            Self::Fields(fields) => fields.iter().find(|it| *it.0 == *name).map(|it| &it.1),
            _ => Some(&Self::Whole),
        }
    }

    fn add(&mut self, path: &[Step]) {
        match (&mut *self, path) {
            (Self::Fields(fields), [Step::Field { name, .. }, rest @ ..]) => {
                match fields.iter_mut().find(|(known, _)| known == name) {
                    Some((_, within)) => within.add(rest),
                    None => fields.push((name.clone(), Self::of([rest]))),
                }
            }
            (Self::Fields(fields), [Step::Index(index), ..]) if fields.is_empty() => {
                *self = Self::Items(vec![*index]);
            }
            (Self::Items(items), [Step::Index(index), ..]) => items.push(*index),
            _ => *self = Self::Whole,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::FieldPath;

    fn of(paths: &[&str]) -> Selection {
        let paths = Vec::from_iter(paths.iter().map(|it| FieldPath::parse(it).unwrap()));
        Selection::of(paths.iter().map(FieldPath::steps))
    }

    #[test]
    fn a_shorter_path_takes_in_a_longer_one_in_either_order() {
        assert_eq!(of(&["info.width", "info"]), of(&["info"]));
        assert_eq!(of(&["info", "info.width"]), of(&["info"]));
        assert_eq!(of(&["poses.0", "poses", "poses.1"]), of(&["poses"]));
        assert_eq!(of(&["data", ""]), Selection::Whole);
    }

    #[test]
    fn what_no_path_reaches_is_left_out() {
        let selection = of(&["info.width", "poses.0.x", "poses.-1"]);
        assert_eq!(selection.field("data"), None);
        assert_eq!(selection.field("info"), Some(&of(&["width"])));
        assert_eq!(
            selection.field("poses"),
            Some(&Selection::Items(vec![0, -1]))
        );
    }
}
