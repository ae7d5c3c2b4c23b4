//! Internal to Ferrolve: the kernel traits on CUDA.
