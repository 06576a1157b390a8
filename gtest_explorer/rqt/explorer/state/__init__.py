"""What the explorer panel knows: the cases, their latest results, and the tree of them."""
