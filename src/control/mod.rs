//! Keeping a fleet in step with its gateway, and acting on it: written once, for both front ends.
