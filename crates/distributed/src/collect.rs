//! Bringing each rank's values to one of them, which needs room for only one rank's at a time.

use ferrolve_core::{Result, Scalar, memory};

use crate::{Peers, agree};

impl dyn Peers + '_ {
    /// On the root, shows `take` the values of one rank after another.
    pub fn collect<T: Scalar>(
        &self,
        values: Vec<T>,
        root: usize,
        mut take: impl FnMut(usize, &[T]),
    ) -> Result<()> {
        let lengths = self.gather_all(values.len() as u64);
        let longest = lengths.iter().copied().max().filter(|_| self.rank() == root).unwrap_or(0);
        let mut incoming = [(0, agree(self, memory::zeros(longest.into(), "a rank's part"))?)];
        if self.rank() != root {
            self.exchange(&mut [(root, values)], &mut []);
            return Ok(());
        }
        for (rank, len) in lengths.into_iter().enumerate() {
            if rank != root {
                incoming[0].0 = rank;
                incoming[0].1.resize(len as usize, T::default());
                self.exchange(&mut [], &mut incoming);
            }
            take(rank, if rank == root { &values } else { &incoming[0].1 });
        }
        Ok(())
    }
}
