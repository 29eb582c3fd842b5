//! The tree, swarms, cards and goals.
