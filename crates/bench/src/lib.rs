//! Ferrolve beside its peers.
