"""The .pte that ships, and its .ptd files, read without torch and without their weights."""
