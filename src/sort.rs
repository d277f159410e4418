//! A stable sort for code outside a tick.
//!
//! The standard library's is compiled for each type and comparison. This one sorts positions, so
//! it is compiled once.

use std::cmp::Ordering;

pub(crate) fn sort<T: Ord>(items: &mut [T]) {
    sort_by(items, T::cmp);
}

pub(crate) fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    sort_by(items, |a, b| key(a).cmp(&key(b)));
}

pub(crate) fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    let swaps = swaps(items.len(), &|a, b| compare(&items[a], &items[b]));
    for (place, other) in swaps {
        items.swap(place, other);
    }
}

/// Each of them once, in order.
pub(crate) fn distinct<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    sort(&mut items);
    items.dedup();
    items
}

fn swaps(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<(usize, usize)> {
    let mut order = Vec::from_iter(0..length);
    order.sort_unstable_by(|&a, &b| compare(a, b).then(a.cmp(&b)));
    let mut swaps = Vec::new();
    for start in 0..length {
        // Goes round each cycle of the order once, and marks its places as done.
        let mut place = start;
        loop {
            let source = std::mem::replace(&mut order[place], place);
            if source == start || source == place {
                break;
            }
            swaps.push((place, source));
            place = source;
        }
    }
    swaps
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_short_list_is_sorted_with_ties_in_their_order() {
        for number in 0..4_u32.pow(6) {
            let mut items = Vec::from_iter((0..6).map(|place| (number >> (2 * place) & 3, place)));
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            super::sort_by_key(&mut items, |item| item.0);
            assert_eq!(items, expected);
        }
    }
}
