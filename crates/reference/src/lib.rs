//! Internal to Ferrolve: the reference device that tests run against.
