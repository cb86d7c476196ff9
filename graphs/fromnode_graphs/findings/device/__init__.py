"""What the messages of a runtime mean for one program."""
