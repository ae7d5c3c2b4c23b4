//! The CUDA sources, built into the binary.

macro_rules! embed {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("../kernels/", $path)))),*] };
}

/// Each file, under the name by which others include it.
pub const SOURCES: &[(&str, &str)] = embed![
    "batch/copy_items.cu",
    "batch/items.cuh",
    "batch/logdet_items.cu",
    "batch/medium.cu",
    "batch/small.cu",
    "batch/solve_items.cu",
    "batch/tiled.cu",
    "cholesky/diagonal.cuh",
    "cholesky/operands.cuh",
    "cholesky/panel.cu",
    "cholesky/panel_tile.cuh",
    "cholesky/pivot.cuh",
    "cholesky/prepare.cu",
    "cholesky/state.cuh",
    "cholesky/update.cu",
    "common/matrix.cuh",
    "common/scalar.cuh",
    "common/sync.cuh",
    "hermitian/collect.cu",
    "hermitian/mirror.cu",
    "hermitian/narrow.cu",
    "hermitian/shares.cu",
    "matrix/asymmetry.cu",
    "matrix/copy.cu",
    "matrix/square.cuh",
    "product/chosen.cuh",
    "product/direct.cuh",
    "product/dmma.cuh",
    "product/fp16_operand.cuh",
    "product/mma.cuh",
    "product/pack.cu",
    "product/product.cu",
    "product/ring.cuh",
    "product/source.cuh",
    "product/staged.cuh",
    "product/wgmma.cuh",
    "spmv/balanced.cu",
    "spmv/diagonals.cu",
    "spmv/product.cuh",
    "spmv/rows.cu",
    "tile/block_product.cuh",
    "tile/substitute.cuh",
    "tile/tile.cuh",
    "triangular/multiply.cu",
    "triangular/multiply_vector.cu",
    "triangular/row_sums.cu",
    "triangular/solve.cu",
    "triangular/solve_vector.cu",
    "triangular/strip.cuh",
];

/// The text of one file.
pub fn source(path: &str) -> &'static str {
    SOURCES.iter().find(|(name, _)| *name == path).expect("every kernel's file is embedded").1
}
