"""What `fromnode tune` does once the script has ended: it lowers again with each remedy, and keeps what helps."""
