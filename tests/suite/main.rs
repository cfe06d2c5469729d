//! The integration tests, in one binary so that the suite links once.
