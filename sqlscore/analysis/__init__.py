"""Evaluation, monitoring and cutoffs, as functions of counts."""
