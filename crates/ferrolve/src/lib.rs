//! Linear solvers for NVIDIA GPUs and CPUs.
