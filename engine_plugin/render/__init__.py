"""Works out what a frame holds. No GL: gl/ submits the result."""
