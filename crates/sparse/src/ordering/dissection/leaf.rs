//! The order within the parts that are not cut any further.

use ferrolve_core::Result;
use foldhash::{HashMap, HashMapExt};

use super::super::lists::{Lists, sort_tail};
use super::super::minimum_degree;

/// The most vertices in a part that is too small to be worth cutting.
pub(super) const MOST: usize = 128;
const WORD: usize = u64::BITS as usize;

/// Rearranges some vertices of `graph`, whose other neighbours will all be eliminated later.
pub(super) fn reorder(graph: &Lists, vertices: &mut [u32]) -> Result<()> {
    if vertices.len() <= 2 {
        return Ok(());
    }
    let mut places = HashMap::with_capacity(3 * vertices.len());
    places.extend(vertices.iter().copied().zip(0..));
    let order = if vertices.len() <= MOST {
        least_fill(graph, vertices, places)
    } else {
        minimum_degree::amd(&Lists::build(vertices.len(), 1, |place, list| {
            let start = list.len();
            list.extend(graph.of(vertices[place] as usize).iter().filter_map(|other| places.get(other)));
            sort_tail(list, start);
        })?)?
    };
    let reordered: Vec<_> = order.iter().map(|&place| vertices[place as usize]).collect();
    vertices.copy_from_slice(&reordered);
    Ok(())
}

/// Greedy elimination on rows of bits. Unlike AMD on the part alone, it counts the neighbours in the separators
/// around the part, and so leaves the vertices next to them for last.
///
/// The score is Rothberg and Eisenstat's approximate fill: the pairs among a vertex's neighbours, less those in the
/// latest clique that it joined.
fn least_fill(graph: &Lists, vertices: &[u32], mut places: HashMap<u32, u32>) -> Vec<u32> {
    let len = vertices.len();
    let mut edges = Vec::with_capacity(8 * len);
    for (row, &vertex) in vertices.iter().enumerate() {
        edges.push((row, row));
        for &neighbour in graph.of(vertex as usize) {
            let next = places.len() as u32;
            edges.push((row, *places.entry(neighbour).or_insert(next) as usize));
        }
    }
    let words = places.len().div_ceil(WORD);
    let mut rows = vec![0u64; len * words];
    edges.into_iter().for_each(|(row, bit)| rows[row * words + bit / WORD] |= 1 << (bit % WORD));

    let count = |row: &[u64]| row.iter().map(|word| word.count_ones()).sum::<u32>();
    // Sizes count the vertex itself. Its place is in the low bits, so that the least key names it.
    let key = |place: usize, size: u32, clique: u32| {
        let pairs = |size: u32| u64::from(size) * u64::from(size.saturating_sub(1)) / 2;
        let fill = (pairs(size - 1) - pairs(clique - 1)).min(i32::MAX as u64 / MOST as u64 - 1);
        (fill as usize * MOST + place) as i32
    };
    let mut keys: Vec<_> =
        rows.chunks(words).enumerate().map(|(place, row)| key(place, count(row), 1)).collect();
    let (mut order, mut clique) = (Vec::with_capacity(len), vec![0; words]);
    for _ in 0..len {
        let pivot = keys.iter().fold(i32::MAX, |least, &key| key.min(least)) as usize % MOST;
        keys[pivot] = i32::MAX;
        order.push(pivot as u32);
        let (word, others) = (pivot / WORD, !(1 << (pivot % WORD)));
        clique.copy_from_slice(&rows[pivot * words..][..words]);
        clique[word] &= others;
        let size = count(&clique);
        for place in ones(&clique).take_while(|&place| place < len) {
            let row = &mut rows[place * words..][..words];
            row.iter_mut().zip(&clique).for_each(|(word, added)| *word |= added);
            row[word] &= others;
            keys[place] = key(place, count(row), size);
        }
    }
    order
}

/// The positions of the set bits, rising.
fn ones(words: &[u64]) -> impl Iterator<Item = usize> {
    words.iter().enumerate().flat_map(|(at, &word)| {
        let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
        rests.take_while(|&rest| rest != 0).map(move |rest| at * WORD + rest.trailing_zeros() as usize)
    })
}
