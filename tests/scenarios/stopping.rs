//! Stop and cascade kill.
