"""Learners. They see a simulator only through the buffers of `stockade.core`."""
