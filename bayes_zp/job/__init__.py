"""What `run` needs besides fitting: its list of speakers, the neural scores and the output folder."""
