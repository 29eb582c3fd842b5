//! Children that refuse, hang or are born during a kill.
