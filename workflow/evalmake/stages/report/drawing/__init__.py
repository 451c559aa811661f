"""The shapes of each form of chart. `svg` makes documents of them."""
