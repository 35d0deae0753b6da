//! A map from small numbers that is as quick as a vector, yet costs little where few are used.

const PAGE: usize = 64;

#[derive(Clone)]
pub(crate) struct Paged<T>(Vec<Option<Box<[Option<T>; PAGE]>>>);

impl<T> Default for Paged<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy> Paged<T> {
    #[inline]
    pub(crate) fn get(&self, index: usize) -> Option<T> {
        self.0.get(index / PAGE)?.as_ref()?[index % PAGE]
    }

    /// Sets an entry, and returns the value that it had.
    #[inline]
    pub(crate) fn set(&mut self, index: usize, value: Option<T>) -> Option<T> {
        if self.0.len() <= index / PAGE {
            self.0.resize_with(index / PAGE + 1, || None);
        }
        let page = self.0[index / PAGE].get_or_insert_with(|| Box::new([None; PAGE]));
        std::mem::replace(&mut page[index % PAGE], value)
    }

    /// The values, in the order of their numbers.
    pub(crate) fn values(&self) -> impl Iterator<Item = T> + Clone {
        let pages = self.0.iter().flatten();
        pages.flat_map(|page| page.iter().flatten().copied())
    }
}
