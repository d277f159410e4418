//! Keeps each value once, and gives it a number.

use std::{hash::Hash, ops::Index, rc::Rc};

use foldhash::HashMap;

pub(super) struct Table<T> {
    items: Vec<Rc<T>>,
    numbers: HashMap<Rc<T>, usize>,
    /// About how much memory it takes.
    pub bytes: usize,
}

impl<T: Eq + Hash> Table<T> {
    pub fn new() -> Self {
        Self {
            items: Vec::new(),
            numbers: HashMap::default(),
            bytes: 0,
        }
    }

    /// `held` tells how many bytes a value holds beside its own.
    pub fn number_of(&mut self, item: T, held: fn(&T) -> usize) -> usize {
        const OVERHEAD: usize = 160;
        if let Some(&known) = self.numbers.get(&item) {
            return known;
        }
        self.bytes += OVERHEAD + size_of::<T>() + held(&item);
        let item = Rc::new(item);
        self.numbers.insert(item.clone(), self.items.len());
        self.items.push(item);
        self.items.len() - 1
    }
}

impl<T> Index<usize> for Table<T> {
    type Output = Rc<T>;

    fn index(&self, number: usize) -> &Rc<T> {
        &self.items[number]
    }
}
