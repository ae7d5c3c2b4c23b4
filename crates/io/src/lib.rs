//! Internal to Ferrolve: matrix files and the gallery of generated matrices.
