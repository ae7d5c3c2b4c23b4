//! Internal to Ferrolve: dense algorithms, written once over the kernel traits.
