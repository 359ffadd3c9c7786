"""What an `AnimationPlayer` and its controllers are made of."""
