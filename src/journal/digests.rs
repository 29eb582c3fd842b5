//! What has been read from each transcript, so that no part is read twice.
