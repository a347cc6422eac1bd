-- The token of the waiting caller's process. Empty after a disconnect, null if none waited.
ALTER TABLE stops ADD COLUMN waiter TEXT;
ALTER TABLE stops ADD COLUMN announced INTEGER NOT NULL DEFAULT 0;
-- Set once the run has resumed after the answer, so that another process resumes it after a crash.
ALTER TABLE stops ADD COLUMN followed_up INTEGER NOT NULL DEFAULT 0;
CREATE INDEX stops_to_follow_up ON stops (number) WHERE applied AND NOT followed_up;

-- Decisions that apply to every stop with the same `likeness` fingerprint.
CREATE TABLE remembered (
    likeness TEXT PRIMARY KEY,
    decision TEXT NOT NULL
);
