"""What a change to a model cost: two builds compared, by expression."""
