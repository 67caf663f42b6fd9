"""What a user does: run, review, read results. The front doors call this and hold no logic."""
