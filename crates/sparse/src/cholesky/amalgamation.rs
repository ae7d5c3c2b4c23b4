//! Groups the columns of L into fronts, from their elimination tree and counts alone.

use ferrolve_core::Front;

use crate::ordering::Elimination;

const NONE: u32 = u32::MAX;

/// Columns that are to be eliminated together.
#[derive(Clone, Copy)]
struct Group {
    width: u32,
    border: u32,
    parent: u32,
}

impl Group {
    /// About the nanoseconds that a core spends on it, in one factorization and a solve or two.
    fn cost(self) -> f64 {
        const FRONT: f64 = 200.0;
        const ENTRY: f64 = 4.0;
        const UPDATE_ENTRY: f64 = 2.5;
        const PRODUCT: f64 = 0.1;
        let (width, border) = (f64::from(self.width), f64::from(self.border));
        let products = width * (width * width / 3.0 + width * border + border * border) / 2.0;
        FRONT + ENTRY * width * (width + border) + UPDATE_ENTRY * border * border / 2.0 + PRODUCT * products
    }
}

/// The runs of columns whose rows nest, each with one fewer, and the run of each column.
fn supernodes(Elimination { parents, counts, .. }: &Elimination) -> (Vec<Group>, Vec<u32>) {
    let (mut groups, mut owners) = (Vec::<Group>::new(), Vec::with_capacity(parents.len()));
    for (col, (&parent, &count)) in parents.iter().zip(counts).enumerate() {
        let before = groups.pop_if(|last| last.parent as usize == col && last.border == count);
        owners.push(groups.len() as u32);
        groups.push(Group { width: before.map_or(1, |before| before.width + 1), border: count - 1, parent });
    }
    groups
        .iter_mut()
        .for_each(|group| group.parent = owners.get(group.parent as usize).map_or(NONE, |&owner| owner));
    (groups, owners)
}

/// Lets each group take in the children that cost less as stored zeros than as fronts, and says which were taken.
fn merge(groups: &mut [Group]) -> Vec<bool> {
    // A child's own children come first. Among siblings, the longest border adds the fewest zeros.
    let mut turns: Vec<u32> =
        (0..groups.len() as u32).filter(|&child| groups[child as usize].parent != NONE).collect();
    turns.sort_by_key(|&child| (groups[child as usize].parent, !groups[child as usize].border));
    let mut is_taken = vec![false; groups.len()];
    for index in turns {
        let child = groups[index as usize];
        let parent = &mut groups[child.parent as usize];
        let merged = Group { width: parent.width + child.width, ..*parent };
        if merged.cost() <= parent.cost() + child.cost() {
            (*parent, is_taken[index as usize]) = (merged, true);
        }
    }
    is_taken
}

/// The fronts, and the order in which each one's columns are a run. That order changes no fill.
pub fn fronts(elimination: &Elimination) -> (Vec<Front>, Vec<u32>) {
    let (mut groups, owners) = supernodes(elimination);
    let is_taken = merge(&mut groups);
    let (mut front_of, mut count) =
        (vec![0; groups.len()], is_taken.iter().filter(|&&taken| !taken).count() as u32);
    let mut child_counts = vec![0; count as usize];
    for (index, group) in groups.iter_mut().enumerate().rev() {
        group.parent = front_of.get(group.parent as usize).map_or(NONE, |&front| front);
        count -= u32::from(!is_taken[index]);
        front_of[index] = if is_taken[index] { group.parent } else { count };
        if let Some(children) = child_counts.get_mut(group.parent as usize).filter(|_| !is_taken[index]) {
            *children += 1;
        }
    }

    let (mut panel, mut below, mut first, mut first_child) = (0u64, 0, 0, 0);
    let front = |((Group { width, border, parent }, _), children): ((Group, bool), u32)| {
        let front = Front {
            panel,
            below,
            first,
            width,
            border,
            parent,
            first_child,
            end_child: first_child + children,
        };
        panel += u64::from(width) * front.height() as u64;
        (below, first, first_child) = (below + u64::from(border), first + width, front.end_child);
        front
    };
    let kept = groups.into_iter().zip(is_taken).filter(|&(_, taken)| !taken);
    let nodes: Vec<Front> = kept.zip(child_counts).map(front).collect();

    let (mut next, mut order) =
        (nodes.iter().map(|front| front.first).collect::<Vec<_>>(), vec![0; owners.len()]);
    for (&owner, &row) in owners.iter().zip(&elimination.order) {
        let place = &mut next[front_of[owner as usize] as usize];
        (order[*place as usize], *place) = (row, *place + 1);
    }
    (nodes, order)
}
