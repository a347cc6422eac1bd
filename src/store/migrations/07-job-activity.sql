-- When the row was last written, so that a job that was resumed recently is not pruned.
ALTER TABLE job_rows ADD COLUMN updated_at INTEGER NOT NULL DEFAULT 0;
