//! Finds the name that was probably meant.

use std::path::Path;

/// Comparing takes the product of two lengths, and nobody mistypes a name this long.
const LONGEST_NAME: usize = 200;
/// A file can have as many unknown names as known ones, and each asks for a search.
const MOST_CANDIDATES: usize = 2000;

/// The candidate closest to `name`, if any is close enough to be a slip.
pub(crate) fn nearest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let mut known: Vec<S> = known.into_iter().take(MOST_CANDIDATES).collect();
    let position = position_of_nearest(name, &as_texts(&known))?;
    Some(known.swap_remove(position))
}

fn as_texts<S: AsRef<str>>(names: &[S]) -> Vec<&str> {
    names.iter().map(S::as_ref).collect()
}

fn position_of_nearest(name: &str, known: &[&str]) -> Option<usize> {
    if name.len() > LONGEST_NAME {
        return None;
    }
    let name = name.to_lowercase();
    let length = name.chars().count();
    let allowed = (length / 3).max(usize::from(length > 1));
    let distance = |candidate: &str| strsim::osa_distance(&name, &candidate.to_lowercase());
    (known.iter().take(MOST_CANDIDATES).enumerate())
        .filter(|(_, candidate)| candidate.len().abs_diff(name.len()) <= allowed)
        .map(|(position, candidate)| (distance(candidate), candidate, position))
        .filter(|(distance, ..)| *distance <= allowed)
        .min()
        .map(|(.., position)| position)
}

/// Whether two names are so alike that one of them is hardly meant. Names such as `x` and `y`,
/// `goal1` and `goal2`, or `min_x` and `min_y` are meant.
pub(crate) fn is_slip(a: &str, b: &str) -> bool {
    fn stem(name: &str) -> &str {
        let name = name.trim_end_matches(|it: char| it.is_ascii_digit());
        let suffixed = name.rsplit_once('_').filter(|(_, end)| end.len() <= 1);
        suffixed.map_or(name, |(stem, _)| stem)
    }
    (3..=LONGEST_NAME).contains(&a.len().max(b.len()))
        && stem(a) != stem(b)
        && strsim::osa_distance(&a.to_lowercase(), &b.to_lowercase()) <= 1
}

/// A fix for an unknown name: the nearest one, or else the first few that exist.
pub(crate) fn did_you_mean<S: AsRef<str>>(
    name: &str,
    known: impl IntoIterator<Item = S>,
) -> String {
    suggest(name, &as_texts(&Vec::from_iter(known)))
}

fn suggest(name: &str, known: &[&str]) -> String {
    const LISTED: usize = 12;
    if let Some(position) = position_of_nearest(name, known) {
        return format!("did you mean `{}`?", known[position]);
    }
    let listed = Vec::from_iter(known.iter().take(LISTED).map(|it| format!("`{it}`")));
    match known.len() {
        0 => "there are none to choose from".into(),
        1..=LISTED => format!("choose from {}", listed.join(", ")),
        all => format!(
            "choose from {} and {} more",
            listed.join(", "),
            all - LISTED
        ),
    }
}

/// A fix for a missing file: a similar name in the same folder.
pub(super) fn sibling_file(path: &Path) -> Option<String> {
    let name = path.file_name()?.to_str()?;
    let siblings = Path::new(".").join(path.parent()?).read_dir().ok()?;
    let names = siblings.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let found = nearest(name, names).filter(|found| found != name)?;
    Some(format!(
        "did you mean {}?",
        path.with_file_name(found).display()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_of_one_family_are_no_slips() {
        for (a, b) in [
            ("sku", "skuu"),
            ("sku", "sky"),
            ("pose", "poes"),
            ("sku", "SKU"),
        ] {
            assert!(is_slip(a, b), "{a} {b}");
        }
        for (a, b) in [
            ("x", "y"),
            ("vx", "vy"),
            ("goal1", "goal2"),
            ("min_x", "min_y"),
            ("min_x", "max_x"),
            ("sku", "sku"),
        ] {
            assert!(!is_slip(a, b), "{a} {b}");
        }
    }

    #[test]
    fn slips_are_matched_and_strangers_get_a_list() {
        let known = ["Sequence", "Fallback"];
        assert_eq!(did_you_mean("sequnece", known), "did you mean `Sequence`?");
        assert_eq!(
            did_you_mean("Drive", known),
            "choose from `Sequence`, `Fallback`"
        );
    }
}
