//! Many short lists in two allocations.

/// A list of numbers for each word: its input rows, or its path through the Huffman tree.
#[derive(PartialEq)]
pub(crate) struct Lists {
    /// List `i` is `items[starts[i]..starts[i + 1]]`.
    pub starts: Vec<u64>,
    pub items: Vec<u32>,
}

impl Lists {
    pub fn new() -> Self {
        Self { starts: vec![0], items: Vec::new() }
    }

    pub fn push(&mut self, list: impl IntoIterator<Item = u32>) {
        self.items.extend(list);
        self.starts.push(self.items.len() as u64);
    }

    #[inline]
    pub fn get(&self, index: u32) -> &[u32] {
        &self.items[self.starts[index as usize] as usize..self.starts[index as usize + 1] as usize]
    }
}
