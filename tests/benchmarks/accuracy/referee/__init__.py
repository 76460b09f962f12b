"""The protocol by which detectors are scored: planted errors, two measures, and cleanlab as the peer."""
