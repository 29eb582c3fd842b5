//! creel's own settings, and where its files live.
