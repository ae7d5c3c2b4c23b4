//! The classes of matrices that the docs quote.

use std::path::PathBuf;

use ferrolve::Dtype;

use crate::{Result, Side, real_matrices};

const TITLES: [(&str, &str); 10] = [
    ("varying", "Stencils, varying values"),
    ("varying-f32", "The same in f32"),
    ("symmetric", "Stencils, symmetric"),
    ("constant", "Stencils, constant"),
    ("irregular", "Stencils with flaws"),
    ("broken", "Broken diagonals"),
    ("unstructured", "Meshes and graphs"),
    ("middling", "One of each kind, in cache"),
    ("papers", "Like those of papers"),
    ("real", "Small public matrices"),
];

/// What a plot calls a class.
pub fn title(name: &str) -> &str {
    TITLES.iter().find(|known| known.0 == name).map_or(name, |known| known.1)
}

/// Like ecology1, Lin, atmosmodd, kim2, crystk03, af_1_k101 and nemeth21, which papers on diagonal formats use.
const PAPERS: [&str; 7] = [
    "stencil:1000x1000:values=symmetric",
    "stencil:80x80x40:values=symmetric",
    "stencil:148x148x58",
    "stencil:676x676:points=25",
    "stencil:21x8x49:points=27:unknowns=3:values=symmetric",
    "blocks:503625:values=symmetric",
    "band:9506:84:fill=0.7:values=symmetric",
];

/// Just over a million entries each, where set-up has the least time to spare.
const MIDDLING: [&str; 8] = [
    "stencil:460x460",
    "stencil:54x54x54:values=symmetric",
    "stencil:35x35x35:points=27:values=constant",
    "stencil:58x58x58:holes=0.15",
    "stencil:460x460:scatter=0.02",
    "blocks:31000",
    "mesh:72000",
    "powerlaw:92000",
];

pub struct Class {
    pub name: String,
    /// Unless the matrix is complex.
    pub dtype: Dtype,
    pub matrices: Vec<PathBuf>,
}

/// All but `middling` and `papers` are several times the size of the device's last cache.
fn generated(side: Side, class: &str) -> Option<Vec<String>> {
    let (stencils, nodes) = match side {
        Side::Cuda => (["4096x4096", "256x256x256", "160x160x160:points=27"], 4_000_000),
        Side::Cpu => (["2048x2048", "160x160x160", "100x100x100:points=27"], 1_000_000),
    };
    let with = |stencils: &[&str], option: &str| {
        stencils.iter().map(|stencil| format!("stencil:{stencil}{option}")).collect::<Vec<_>>()
    };
    let graphs = |family| [format!("{family}:{nodes}"), format!("{family}:{}:degree=40", nodes / 2)];
    Some(match class {
        "varying" | "varying-f32" => with(&stencils, ""),
        "symmetric" => with(&stencils, ":values=symmetric"),
        "constant" => with(&stencils, ":values=constant"),
        "irregular" => {
            [":holes=0.15", ":broken=0.3", ":scatter=0.02"].map(|flaw| with(&stencils[..2], flaw)).concat()
        }
        "unstructured" => ["mesh", "powerlaw"].map(graphs).concat(),
        // With more than a few scatter points, `dia` would be refused.
        "broken" => ["0.3", "0.6"]
            .map(|share| with(&stencils[..2], &format!(":broken={share}:scatter=2e-6")))
            .concat(),
        "middling" => MIDDLING.map(String::from).into(),
        "papers" => PAPERS.map(String::from).into(),
        _ => return None,
    })
}

/// A word that names no class is a matrix, and a class of its own.
pub fn expand(side: Side, words: &[String]) -> Result<Vec<Class>> {
    let class = |name: String| {
        let matrices = match generated(side, &name) {
            Some(specs) => specs.iter().map(|spec| format!("gallery:{spec}").into()).collect(),
            None if name == "real" => real_matrices()?,
            None => vec![name.clone().into()],
        };
        Ok(Class { dtype: if name == "varying-f32" { Dtype::F32 } else { Dtype::F64 }, name, matrices })
    };
    if words.is_empty() { TITLES.map(|(name, _)| name.into()).into() } else { words.to_vec() }
        .into_iter()
        .map(class)
        .collect()
}
