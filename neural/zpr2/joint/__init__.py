"""The joint network, which learns from marked text to find zeros and overt mentions and to link them into chains."""
