"""Passage-continuation experiments: does the way people produce forms predict how they understand them?"""
