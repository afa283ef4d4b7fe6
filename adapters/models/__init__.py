"""Calling language and embedding models, hosted or local, with every answer stored."""
