//! A sum of regression trees, as `scripts/train-selector` writes it.
//!
//! After the comments, the first line names the inputs, and each further line is a tree in preorder.
//! `3<0.5` takes its first branch if input 3 is below 0.5, and a plain number is a leaf.

#[derive(Clone, Copy)]
enum Node {
    /// Its first branch follows it.
    Split {
        input: u16,
        threshold: f32,
        second: u32,
    },
    Leaf(f32),
}

pub(crate) struct Trees {
    nodes: Vec<Node>,
    roots: Vec<usize>,
}

const WELL_FORMED: &str = "the models that are compiled in are well formed";

impl Trees {
    pub fn parse(text: &str) -> Self {
        let mut nodes = Vec::new();
        let lines = text.lines().filter(|line| !line.starts_with('#')).skip(1);
        let roots = lines.map(|line| read(&mut line.split(' '), &mut nodes)).collect();
        Self { nodes, roots }
    }

    pub fn sum(&self, inputs: &[f32]) -> f64 {
        let descend = |mut at: usize| loop {
            at = match self.nodes[at] {
                Node::Leaf(value) => return f64::from(value),
                Node::Split { input, threshold, .. } if inputs[usize::from(input)] < threshold => at + 1,
                Node::Split { second, .. } => second as usize,
            }
        };
        self.roots.iter().copied().map(descend).sum()
    }
}

/// Appends a tree, and returns its root.
fn read<'a>(words: &mut impl Iterator<Item = &'a str>, nodes: &mut Vec<Node>) -> usize {
    let (root, word) = (nodes.len(), words.next().expect(WELL_FORMED));
    let (input, number) = word.split_once('<').map_or((None, word), |(input, number)| (Some(input), number));
    let number = number.parse().expect(WELL_FORMED);
    nodes.push(Node::Leaf(number));
    if let Some(input) = input {
        read(words, nodes);
        let second = read(words, nodes) as u32;
        nodes[root] = Node::Split { input: input.parse().expect(WELL_FORMED), threshold: number, second };
    }
    root
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trees_branch_and_add_up() {
        let trees = Trees::parse("# A comment.\na b\n0.5\n0<1 1<0 10 20 30\n");
        assert_eq!(
            [[0.0, -1.0], [0.0, 0.0], [1.0, -1.0]].map(|inputs| trees.sum(&inputs)),
            [10.5, 20.5, 30.5]
        );
    }
}
