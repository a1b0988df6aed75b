"""What both networks share: the encoder, the saved model, and the course of training."""
