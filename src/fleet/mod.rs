//! What is true of one gateway. Pure: no terminal, no network, no clock.
