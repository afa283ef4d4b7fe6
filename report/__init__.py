"""Figures, HTML and terminal summaries. Reads results and computes no statistic."""
