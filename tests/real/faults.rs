//! A real gateway that is killed and started again.
