"""Which differences between readers carry over to new queries?"""
