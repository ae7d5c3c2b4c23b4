//! The ferrolve command.
