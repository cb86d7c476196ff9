"""Changes to a lowering that `fromnode tune` can try.

The file that a user takes home is put together from the text of these modules. So they import nothing of fromnode's
but each other, their names are unique among them all, and each has one function that bears its own name.
"""
